description: One thread for each output, reading global memory
tile: 8

source: conv3d/basic.cu
defines: {MASK_WIDTH: mask_width}
launches:
  - kernel: conv3d_basic
    grid: [ceil(width / tile), ceil(height / tile), ceil(depth / tile)]
    block: [tile, tile, tile]
    args: [volume, mask, out, depth, height, width]
