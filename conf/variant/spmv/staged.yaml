description: Coalesced loads of the CSR arrays, with the products summed in shared memory
block: 256
lanes: 4 # that add up a row
depth: 4 # entries that each thread has in flight

require: [block % 32 == 0, "min(block, depth) >= 1", "lanes in (1, 2, 4, 8, 16, 32)"]

source: spmv/staged.cu
defines: {BLOCK: block, LANES: lanes, DEPTH: depth}
launches:
  - kernel: spmv_staged
    grid: [ceil(rows * lanes / block)]
    block: [block]
    args: [row_starts, column_of, values, x, out, rows]
