description: Register tiling, fed by a pipeline of asynchronous copies

tile_m: 128
tile_n: 256
tile_k: 16
thread_m: 16
thread_n: 8
stages: 3
unroll: 7
order: 2
packed: 0
late: 0
vector: 2

derived:
  height: tile_m * ceil(m / tile_m)
  width: tile_n * ceil(n / tile_n)
  depth: tile_k * ceil(k / tile_k)
  threads: tile_m * tile_n // (thread_m * thread_n)
  whole: height == m and width == n and depth == k

arrays:
  padded_a: {dtype: float32, shape: [1 if whole and not packed else height * depth], role: scratch}
  padded_b: {dtype: float32, shape: [1 if whole else depth * width], role: scratch}

source: matmul/tuned.cu
defines:
  TILE_M: tile_m
  TILE_N: tile_n
  TILE_K: tile_k
  THREAD_M: thread_m
  THREAD_N: thread_n
  STAGES: stages
  UNROLL: unroll
  ORDER: order
  PACKED: packed
  LATE: late
  VECTOR: vector
  RESIDENT_BLOCKS: max(1, 32768 // (tile_m * tile_n))
launches:
  - kernel: pad
    when: not whole and not packed
    grid: [ceil(height * depth / 256)]
    block: [256]
    args: [a, padded_a, m, k, height, depth]
  - kernel: pack
    when: packed
    grid: [height // tile_m * ceil(depth / 32)]
    block: [32, 8]
    args: [a, padded_a, m, k, depth]
  - kernel: pad
    when: not whole
    grid: [ceil(depth * width / 256)]
    block: [256]
    args: [b, padded_b, k, n, depth, width]
  - &product
    kernel: matmul_tuned
    when: whole and not packed
    grid: [height // tile_m * (width // tile_n)]
    block: [threads]
    shared_bytes: 4 * stages * tile_k * (tile_m + 4 + tile_n)
    args: [a, b, c, m, n, depth]
  - <<: *product
    when: whole and packed
    args: [padded_a, b, c, m, n, depth]
  - <<: *product
    when: not whole
    args: [padded_a, padded_b, c, m, n, depth]
