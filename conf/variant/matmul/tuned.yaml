description: Register tiling, fed by a pipeline of asynchronous copies

tile_m: 128 # a block's outputs
tile_n: 128
tile_k: 16 # terms between two barriers
thread_m: 8 # a thread's outputs
thread_n: 8
stages: 3 # tiles in shared memory
unroll: 7 # pairs of terms in the inner loop's body

require:
  - min(tile_m, tile_n, thread_m, thread_n, unroll) >= 1 and stages >= 2
  - thread_m % 4 == 0 and thread_n % 4 == 0
  - tile_m % (4 * thread_m) == 0 and tile_n % (8 * thread_n) == 0 # whole warps
  - tile_k in (8, 16, 32, 64) and threads & (threads - 1) == 0 # equal shares of each copy

derived:
  tiles_down: ceil(m / tile_m)
  tiles_across: ceil(n / tile_n)
  width: tile_n * tiles_across
  depth: tile_k * ceil(k / tile_k)
  ragged: width != n or depth != k
  threads: tile_m * tile_n // (thread_m * thread_n)

arrays:
  panels: {dtype: float32, shape: [tiles_down, depth, tile_m], role: scratch}
  padded: {dtype: float32, shape: [depth * width if ragged else 1], role: scratch}

launches:
  - kernel: transpose_panels
    source: matmul/arrange.cu
    defines: {TILE_M: tile_m}
    grid: [tiles_down * ceil(depth / 32)]
    block: [32, 8]
    args: [a, panels, m, k, depth]
  - kernel: pad
    when: ragged
    source: matmul/arrange.cu
    defines: {TILE_M: tile_m}
    grid: [ceil(depth * width / 4 / 256)]
    block: [256]
    args: [b, padded, k, n, depth, width]
  - &product
    kernel: matmul_tuned
    when: ragged
    source: matmul/tuned.cu
    defines:
      TILE_M: tile_m
      TILE_N: tile_n
      TILE_K: tile_k
      THREAD_M: thread_m
      THREAD_N: thread_n
      STAGES: stages
      UNROLL: unroll
      # Half of a multiprocessor's registers hold sums.
      RESIDENT_BLOCKS: max(1, min(8, 32768 // (tile_m * tile_n)))
    grid: [tiles_down * tiles_across]
    block: [threads]
    shared_bytes: 4 * stages * tile_k * (tile_m + tile_n)
    args: [panels, padded, out, m, n, depth]
  - <<: *product
    when: not ragged
    args: [panels, b, out, m, n, depth]
