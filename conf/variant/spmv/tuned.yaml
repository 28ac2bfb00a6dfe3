description: Bands of rows, sorted by column beforehand, and summed in shared memory
band_rows: 16384
block: 1024
depth: 2 # entries that each thread has in flight
blocks_per_multiprocessor: 2

require: [1 <= band_rows <= 65536, "min(block, depth, blocks_per_multiprocessor) >= 1"]

arrays:
  sorted_rows: {dtype: uint16, shape: [entries]}
  sorted_columns: {dtype: int32, shape: [entries]}
  sorted_values: {dtype: float32, shape: [entries]}

prepare: runner.workloads.spmv_formats:sorted_bands
source: spmv/tuned.cu
defines: {BLOCK: block, BAND_ROWS: band_rows, DEPTH: depth, RESIDENT_BLOCKS: blocks_per_multiprocessor}
launches:
  - zero: out
  - kernel: spmv_tuned
    grid: ["min(ceil(entries / (depth * block)), blocks_per_multiprocessor * device.multiprocessors)"]
    block: [block]
    shared_bytes: 4 * min(band_rows, rows)
    args: [row_starts, sorted_rows, sorted_columns, sorted_values, x, out, rows, entries]
