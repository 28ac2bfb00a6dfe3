description: A thread slides the mask down a tall strip of pixels, for four filters at once
strip_rows: 17 # the most pixels that a thread sums
strip_filters: 4 # and the filters that it sums them for
warps: 4
resident_warps: 16 # on a multiprocessor, which caps each thread's registers

require: ["min(strip_rows, strip_filters, warps) >= 1", strip_filters % 4 == 0]
derived:
  bands: ceil(out_height / strip_rows)
  groups: ceil(filters / strip_filters)

arrays:
  packed: {dtype: float32, shape: [groups, terms, strip_filters], role: scratch}

source: convlayer/tuned.cu
defines:
  ROWS: ceil(out_height / bands)
  GROUP: strip_filters
  THREADS: 32 * warps
  RESIDENT_BLOCKS: max(1, resident_warps // warps)
launches:
  - kernel: pack_weights<float>
    grid: [ceil(groups * terms * strip_filters / 256)]
    block: [256]
    args: [weights, packed]
  - kernel: convlayer_tuned
    grid: [ceil(batch * bands * out_width / (32 * warps)) * groups]
    block: [32 * warps]
    args: [image, packed, out, batch]
