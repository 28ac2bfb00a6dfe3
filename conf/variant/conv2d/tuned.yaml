description: Register tiling and 16-byte streaming stores, on the FP64 tensor cores for float64

method: {by: dtype, float64: tensor, float32: direct}
tile_rows: 4 # a block's pixels
tile_columns: 128
tile_filters: 64 # the most that a block applies to them
patch_columns: {by: method, tensor: 32, direct: 128} # what a warp sums at once
patch_filters: {by: method, tensor: 32, direct: {by: dtype, float64: 8, float32: 16}}
warps: 8
resident_warps: 16 # on a multiprocessor, which caps each thread's registers
streaming: true # stores that leave the cache first
full_lines: true # for `tensor`: threads trade sums, so that each store covers whole cache lines

require:
  - min(tile_rows, tile_columns, tile_filters, patch_columns, patch_filters, warps) >= 1
  - patch_columns % (16 if tensor else 512 // item_bytes) == 0
  - patch_filters % (16 if tensor else 4) == 0
  - tile_columns % patch_columns == 0

derived:
  tensor: {by: method, tensor: 1, direct: 0}
  staged_bytes: 8 if tensor else item_bytes
  # Shared memory, in items: half of a Hopper multiprocessor's, so that two blocks take turns.
  room: min(112 * 1024, device.shared_bytes_per_block) // staged_bytes
  # Both pitches spread the tensor cores' operands over the banks, and keep rows 16-byte aligned.
  pitch: tile_columns + 4 * ceil((mask_width + 3) / 4)
  filter_pitch: group + 4
  plane: (tile_rows + mask_width - 1) * pitch
  # A block takes fewer filters before it takes fewer channels, since each pass rewrites its output.
  filters_fitting: (room - channels * plane) // (terms + 3) - 4
  group: >-
    patch_filters *
    max(1, min(ceil(min(filters, tile_filters) / patch_filters), filters_fitting // patch_filters))
  planes_fitting: (room - 3 * filter_pitch) // (plane + mask_width ** 2 * filter_pitch)
  planes: ceil(channels / ceil(channels / planes_fitting))

source: conv2d/tuned.cu
defines:
  REAL: real
  CHANNELS: channels
  MASK_WIDTH: mask_width
  TENSOR: tensor
  TILE_ROWS: tile_rows
  TILE_COLUMNS: tile_columns
  GROUP: group
  PLANES: planes
  PITCH: pitch
  FILTER_PITCH: filter_pitch
  PATCH_COLUMNS: patch_columns
  PATCH_FILTERS: patch_filters
  WARPS: warps
  RESIDENT_BLOCKS: max(1, resident_warps // warps)
  STREAMING: streaming
  FULL_LINES: full_lines
launches:
  - kernel: conv2d_tuned
    when: planes_fitting >= 1
    grid: [ceil(width / tile_columns) * ceil(height / tile_rows), ceil(filters / group)]
    block: [32, warps]
    shared_bytes: staged_bytes * (planes * plane + (planes * mask_width ** 2 + 3) * filter_pitch)
    args: [image, weights, out, height, width, filters]
  - use: conv2d/tiled # takes a mask that is too wide for shared memory in parts
    when: planes_fitting < 1
    arrays: {image: image, weights: weights, out: out}
    with:
      channels: channels
      height: height
      width: width
      filters: filters
      mask_width: mask_width
      dtype: dtype
