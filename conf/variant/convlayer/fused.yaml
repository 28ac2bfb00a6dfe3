description: The matrix product of im2col, unrolling each tile as it is loaded
tile: 16

source: convlayer/fused.cu
defines: {TILE: tile}
launches:
  - kernel: convlayer_fused
    grid: [batch * ceil(pixels / tile), ceil(filters / tile)]
    block: [tile, tile]
    args: [image, weights, out]
