description: Several lanes for each row
block: 256
lanes: 8
depth: 4
staged: false
gather: 0
streaming: 1

source: spmv/tuned.cu
defines: {BLOCK: block, LANES: lanes, DEPTH: depth, STAGED: staged, GATHER: gather, STREAM: streaming}
launches:
  - kernel: spmv_tuned
    grid: [ceil(rows * lanes / block)]
    block: [block]
    args: [row_starts, column_of, values, x, out, rows]
