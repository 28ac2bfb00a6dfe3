description: One burst of reads, then register tiling, on the FP64 tensor cores for float64

method: {by: dtype, float64: tensor, float32: direct}
tile_rows: 64 # the most pixels of a block
tile_columns: 128
tile_filters: 64 # the most that a block applies to them
patch_columns: {by: method, tensor: 32, direct: 128} # what a warp sums at once
patch_filters: {by: method, tensor: 32, direct: {by: dtype, float64: 8, float32: 16}}
# Where stores set the pace, fewer warps with more registers each are faster.
warps: {by: method, tensor: {by: mask_width, 1: 8, 3: 8, else: 16}, direct: 16}
resident_blocks: 1 # on a multiprocessor, whose registers and shared memory they divide

require:
  - min(tile_rows, tile_columns, tile_filters, patch_columns, patch_filters) >= 1
  - min(warps, resident_blocks) >= 1
  - patch_columns % (16 if tensor else 512 // item_bytes) == 0
  - patch_filters % (16 if tensor else 4) == 0
  - tile_columns % patch_columns == 0

derived:
  tensor: {by: method, tensor: 1, direct: 0}
  staged_bytes: 8 if tensor else item_bytes
  # A block's share of shared memory, in items. The driver keeps 1 KiB for each block.
  room: ((device.shared_bytes_per_block + 1024) // resident_blocks - 1024) // staged_bytes
  # Both pitches spread the tensor cores' operands over the banks, and keep rows 16-byte aligned.
  pitch: tile_columns + 4 * ceil((mask_width + 3) / 4)
  filter_pitch: group + 4
  # Each pass rewrites its output, so a block gives up rows, down to 4, then filters, and only then
  # channels.
  full_group: patch_filters * ceil(min(filters, tile_filters) / patch_filters)
  rows_fitting: (room - (terms + 3) * (full_group + 4)) // (channels * pitch) - (mask_width - 1)
  most_rows: min(tile_rows, max(4, rows_fitting))
  plane: (most_rows + mask_width - 1) * pitch
  filters_fitting: (room - channels * plane) // (terms + 3) - 4
  group: min(full_group, patch_filters * max(1, filters_fitting // patch_filters))
  planes_fitting: (room - 3 * filter_pitch) // (plane + mask_width ** 2 * filter_pitch)
  planes: ceil(channels / ceil(channels / planes_fitting))
  # The rows are spread evenly over whole waves of blocks.
  tiles_across: ceil(width / tile_columns)
  groups: ceil(filters / group)
  wave: device.multiprocessors * resident_blocks
  waves: ceil(ceil(height / most_rows) * tiles_across * groups / wave)
  rows: ceil(height / (waves * wave // (tiles_across * groups)))

source: conv2d/tuned.cu
defines:
  REAL: real
  CHANNELS: channels
  MASK_WIDTH: mask_width
  TENSOR: tensor
  TILE_ROWS: most_rows
  TILE_COLUMNS: tile_columns
  GROUP: group
  PLANES: planes
  PITCH: pitch
  FILTER_PITCH: filter_pitch
  PATCH_COLUMNS: patch_columns
  PATCH_FILTERS: patch_filters
  WARPS: warps
  RESIDENT_BLOCKS: resident_blocks
launches:
  - kernel: conv2d_tuned
    when: planes_fitting >= 1
    grid: [tiles_across * ceil(height / rows), groups]
    block: [32, warps]
    shared_bytes: staged_bytes * (planes * plane + (planes * mask_width ** 2 + 3) * filter_pitch)
    args: [image, weights, out, height, width, filters, rows]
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
