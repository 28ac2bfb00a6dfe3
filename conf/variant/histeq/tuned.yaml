description: A histogram for each lane in shared memory, then a table applied 16 bytes at a time
count_block: 1024
count_blocks_per_multiprocessor: 1
copies: 32 # of the histogram, in each block
block: 512
vectors: 2 # of 16 bytes, that each thread has in flight
blocks_per_multiprocessor: 4
backwards: true
streaming: 1

require:
  - min(count_block, count_blocks_per_multiprocessor, vectors, blocks_per_multiprocessor) >= 1
  - block >= 32
  - copies in (1, 2, 4, 8, 16, 32)

arrays:
  histogram: {dtype: uint32, shape: [256], role: scratch}

source: histeq/tuned.cu
defines: {COUNT_BLOCK: count_block, COPIES: copies, BLOCK: block, VECTORS: vectors, BACKWARDS: backwards, STREAMING: streaming}
launches:
  - zero: histogram
  - kernel: count_grays
    grid:
      - min(ceil(pixels / (16 * count_block)), count_blocks_per_multiprocessor * device.multiprocessors)
    block: [count_block]
    args: [image, histogram, pixels]
  - kernel: equalise
    grid:
      - min(ceil(3 * pixels / (16 * vectors * block)), blocks_per_multiprocessor * device.multiprocessors)
    block: [block]
    args: [image, histogram, out, pixels]
