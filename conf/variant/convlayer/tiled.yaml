description: A block stages each channel's tile in shared memory
tile: 16

source: convlayer/tiled.cu
launches:
  - kernel: convlayer_tiled
    grid: [batch * ceil(out_height / tile) * ceil(out_width / tile), filters]
    block: [tile, tile]
    shared_bytes: 4 * (tile + mask_width - 1) ** 2
    args: [image, weights, out, channels, height, width, filters, mask_width]
