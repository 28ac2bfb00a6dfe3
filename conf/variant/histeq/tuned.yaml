description: A histogram for each lane in shared memory, then a table applied 16 bytes at a time
count_block: 1024 # threads of the first pass
copies: 32 # of the histogram, in each block
block: 512 # and of the second
vectors: 2 # of 16 bytes, that each thread has in flight
blocks_per_multiprocessor: 4

require:
  - min(count_block, vectors, blocks_per_multiprocessor) >= 1
  - block >= 32
  - copies in (1, 2, 4, 8, 16, 32)

arrays:
  histogram: {dtype: uint32, shape: [256], role: scratch}

source: histeq/tuned.cu
defines: {COUNT_BLOCK: count_block, COPIES: copies, BLOCK: block, VECTORS: vectors}
launches:
  - zero: histogram
  - kernel: count_grays
    grid:
      - min(ceil(pixels / (16 * count_block)), device.multiprocessors)
    block: [count_block]
    args: [image, histogram, pixels]
  - kernel: equalise
    grid:
      - min(ceil(3 * pixels / (16 * vectors * block)), blocks_per_multiprocessor * device.multiprocessors)
    block: [block]
    args: [image, histogram, out, pixels]
