description: One thread for each element
block: 256

source: vecadd/basic.cu
launches:
  - kernel: vecadd_basic
    grid: [ceil(n / block)]
    block: [block]
    args: [a, b, out, n]
