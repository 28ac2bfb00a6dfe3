description: One thread for each output, reading global memory
tile: 512

source: conv1d/basic.cu
launches:
  - kernel: conv1d_basic
    grid: [ceil(n / tile)]
    block: [tile]
    args: [signal, mask, out, n, mask_width]
