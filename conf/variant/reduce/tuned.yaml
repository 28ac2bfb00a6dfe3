description: One launch of long-lived blocks, with 16-byte streaming loads and warp shuffles
block: 512
vectors: 4 # loads that each thread has in flight
blocks_per_multiprocessor: 2

require: [block % 32 == 0, "min(block, vectors, blocks_per_multiprocessor) >= 1"]

derived:
  blocks: min(ceil(n / (4 * vectors * block)), blocks_per_multiprocessor * device.multiprocessors)

arrays:
  partial_sums: {dtype: float32, shape: [blocks], role: scratch}

source: reduce/tuned.cu
defines: {BLOCK: block, VECTORS: vectors}
launches:
  - kernel: reduce_tuned
    grid: [blocks]
    block: [block]
    args: [values, partial_sums, out, n]
