description: A block stages its tile in shared memory once, for all filters
tile: 16

derived:
  # As much of the mask, and then as many channels, as 48 KiB of shared memory serve at once.
  span: min(mask_width, 33)
  plane_bytes: (tile + span - 1) ** 2 * item_bytes
  planes: max(1, min(channels, 49152 // plane_bytes))

source: conv2d/tiled.cu
defines: {REAL: real, TILE: tile, MASK_WIDTH: mask_width, SPAN: span, PLANES: planes}
launches:
  - kernel: conv2d_tiled
    grid: [ceil(width / tile), ceil(height / tile)]
    block: [tile, tile]
    shared_bytes: planes * plane_bytes
    args: [image, weights, out, channels, height, width, filters]
