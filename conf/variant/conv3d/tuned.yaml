description: Each thread walks through the planes with its open sums in registers

slab: 8 # planes that a thread computes
patch_rows: 2 # of four outputs each, for a thread
lanes: 32 # threads along a row
threads: 128
resident_warps: 16 # on a multiprocessor, which caps each thread's registers

require:
  - min(slab, patch_rows, lanes, threads) >= 1
  - threads % lanes == 0

derived:
  thread_rows: patch_rows if mask_width <= 5 else 1 # a wider mask needs the registers itself

source: conv3d/tuned.cu
defines:
  MASK_WIDTH: mask_width
  SLAB: slab
  ROWS: thread_rows
  ALIGNED: width % 4 == 0
  THREADS: threads
  RESIDENT_BLOCKS: max(1, 32 * resident_warps // threads)
constants: {weights: mask}
launches:
  - kernel: conv3d_tuned
    grid:
      - ceil(width / (4 * lanes))
      - ceil(height / (thread_rows * threads // lanes))
      - ceil(depth / slab)
    block: [lanes, threads // lanes]
    args: [volume, out, depth, height, width]
