description: One thread for each output, reading global memory
tile: 16

source: matmul/basic.cu
launches:
  - kernel: matmul_basic
    grid: [ceil(m / tile) * ceil(n / tile)]
    block: [tile, tile]
    args: [a, b, out, m, n, k]
