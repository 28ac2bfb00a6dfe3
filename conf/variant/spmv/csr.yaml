description: One thread for each row
block: 256

source: spmv/csr.cu
launches:
  - kernel: spmv_csr
    grid: [ceil(rows / block)]
    block: [block]
    args: [row_starts, column_of, values, x, out, rows]
