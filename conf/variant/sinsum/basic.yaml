description: One thread for each output
tile: 512

source: sinsum/basic.cu
launches:
  - kernel: sinsum_basic
    grid: [ceil(n / tile)]
    block: [tile]
    args: [a, b, out, n, terms]
