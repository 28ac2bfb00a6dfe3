description: A block stages its cube in shared memory, with the mask in constant memory
tile: 8

source: conv3d/tiled.cu
defines: {TILE: tile, MASK_WIDTH: mask_width}
constants: {weights: mask}
launches:
  - kernel: conv3d_tiled
    grid: [ceil(width / tile), ceil(height / tile), ceil(depth / tile)]
    block: [tile, tile, tile]
    shared_bytes: 4 * (tile + mask_width - 1) ** 3
    args: [volume, out, depth, height, width]
