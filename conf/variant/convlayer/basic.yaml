description: One thread for each output, reading global memory
tile: 16

source: convlayer/basic.cu
launches:
  - kernel: convlayer_basic
    grid: [batch * ceil(out_height / tile) * ceil(out_width / tile), filters]
    block: [tile, tile]
    args: [image, weights, out, channels, height, width, filters, mask_width]
