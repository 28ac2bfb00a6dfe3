description: A thread slides the mask down a tall strip of pixels, for four filters at once
strip_rows: 17 # the most pixels that a thread sums
strip_filters: 4 # and the filters that it sums them for
warps: 4
resident_warps: 16 # on a multiprocessor, which caps each thread's registers
unroll: 1
staged: false
streaming: true

require: ["min(strip_rows, strip_filters, warps) >= 1", strip_filters % 4 == 0]
derived:
  bands: ceil(out_height / strip_rows)
  groups: ceil(filters / strip_filters)
  # Warps that share pixels and differ in filters find each other's reads in the L1 cache.
  block_groups: 1 if staged else (warps if groups % warps == 0 else 1)
  block_strips: 32 * warps // block_groups

arrays:
  packed: {dtype: float32, shape: [groups, terms, strip_filters], role: scratch}

source: convlayer/tuned.cu
defines:
  ROWS: ceil(out_height / bands)
  GROUP: strip_filters
  THREADS: 32 * warps
  RESIDENT_BLOCKS: max(1, resident_warps // warps)
  UNROLL: unroll
  STAGED: staged
  STREAMING: streaming
launches:
  - kernel: pack_weights
    grid: [ceil(groups * terms * strip_filters / 256)]
    block: [256]
    args: [weights, packed]
  - kernel: convlayer_tuned
    grid: [ceil(batch * bands * out_width / block_strips) * groups // block_groups]
    block: [block_strips, block_groups]
    args: [image, packed, out, batch]
