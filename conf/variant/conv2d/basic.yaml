description: One thread for each output, reading global memory
tile: 16

source: conv2d/basic.cu
defines: {REAL: real, MASK_WIDTH: mask_width}
launches:
  - kernel: conv2d_basic
    grid: [ceil(width / tile), ceil(height / tile), filters]
    block: [tile, tile]
    args: [image, weights, out, channels, height, width]
