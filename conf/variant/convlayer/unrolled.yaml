description: As constant, compiled for the layer's sizes, with unrolled loops and __restrict__
tile: 16

source: convlayer/unrolled.cu
defines: {TILE: tile}
constants: {weights: weights}
launches:
  - kernel: convlayer_unrolled
    grid: [batch * ceil(out_height / tile) * ceil(out_width / tile), filters]
    block: [tile, tile]
    shared_bytes: 4 * (tile + mask_width - 1) ** 2
    args: [image, out]
