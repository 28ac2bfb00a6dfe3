description: One thread for each four elements, with 16-byte loads and stores
block: 256

source: vecadd/tuned.cu
launches:
  - kernel: vecadd_tuned
    grid: [ceil(n / (4 * block))]
    block: [block]
    args: [a, b, out, n]
