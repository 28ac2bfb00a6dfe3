description: One pass, in which each block looks back at the sums that earlier blocks publish
block: 256
vectors: 8 # of four elements, for each thread
loads: 1
stores: 0
pause_ns: 0
spacing: 1
resident: 1

require: [block % 32 == 0, "min(block, vectors) >= 1"]

derived:
  tiles: ceil(n / (4 * vectors * block))

arrays:
  notices: {dtype: uint64, shape: [tiles * spacing], role: scratch}

source: scan/tuned.cu
defines: {BLOCK: block, VECTORS: vectors, LOADS: loads, STORES: stores, PAUSE_NS: pause_ns, SPACING: spacing, RESIDENT: resident}
launches:
  - zero: notices
  - kernel: scan_tuned
    grid: [tiles]
    block: [block]
    args: [values, out, notices, n]
