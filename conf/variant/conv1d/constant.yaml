description: The mask in constant memory, which holds 16,384 weights
tile: 512

source: conv1d/constant.cu
defines: {MASK_WIDTH: mask_width}
constants: {weights: mask}
launches:
  - kernel: conv1d_constant
    grid: [ceil(n / tile)]
    block: [tile]
    args: [signal, out, n]
