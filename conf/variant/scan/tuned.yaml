description: One pass, in which each block looks back at the sums that earlier blocks publish
block: 256
vectors: 12 # of four elements, for each thread
resident_blocks: 4 # on a multiprocessor, which caps each thread's registers
spacing: 16 # of the published sums, in 8-byte words

require: [block % 32 == 0, "min(block, vectors, resident_blocks, spacing) >= 1"]

derived:
  tiles: ceil(n / (4 * vectors * block))

arrays:
  notices: {dtype: uint64, shape: [tiles * spacing], role: scratch}

source: scan/tuned.cu
defines: {BLOCK: block, VECTORS: vectors, SPACING: spacing, RESIDENT_BLOCKS: resident_blocks}
launches:
  - zero: notices
  - kernel: scan_tuned
    grid: [tiles]
    block: [block]
    args: [values, out, notices, n]
