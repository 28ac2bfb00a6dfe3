description: As tiled, with the weights in constant memory
tile: 16

source: convlayer/constant.cu
constants: {weights: weights}
launches:
  - kernel: convlayer_constant
    grid: [batch * ceil(out_height / tile) * ceil(out_width / tile), filters]
    block: [tile, tile]
    shared_bytes: 4 * (tile + mask_width - 1) ** 2
    args: [image, out, channels, height, width, filters, mask_width]
