description: A block passes square tiles of both inputs through shared memory
tile: 32

source: matmul/tiled.cu
defines: {TILE: tile}
launches:
  - kernel: matmul_tiled
    grid: [ceil(m / tile) * ceil(n / tile)]
    block: [tile, tile]
    args: [a, b, out, m, n, k]
