description: 16-byte loads and stores
block: 256
vectors: 1 # of four elements, for each thread
loads: 0
stores: 0

require: ["min(block, vectors) >= 1"]

source: vecadd/tuned.cu
defines: {BLOCK: block, VECTORS: vectors, LOADS: loads, STORES: stores}
launches:
  - kernel: vecadd_tuned
    grid: [ceil(n / (4 * vectors * block))]
    block: [block]
    args: [a, b, out, n]
