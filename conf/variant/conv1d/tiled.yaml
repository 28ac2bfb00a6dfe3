description: A block stages its tile of the signal, and the mask, in shared memory
tile: 512

source: conv1d/tiled.cu
defines: {TILE: tile, MASK_WIDTH: mask_width, SPAN: "min(mask_width, 2048)"}
launches:
  - kernel: conv1d_tiled
    grid: [ceil(n / tile)]
    block: [tile]
    args: [signal, mask, out, n]
