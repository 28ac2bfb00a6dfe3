# The 256 configurations that benchmarks/sweep.py gives to both tools.
n: 4096
block_size_x: 32
block_size_y: 4
tile_x: 1
tile_y: 1
hydra:
  sweeper:
    params:
      block_size_x: 16,32,64,128
      block_size_y: 1,2,4,8
      tile_x: 1,2,3,4
      tile_y: 1,2,3,4

arrays:
  field: {dtype: float32, shape: [n, n], fill: uniform}
  weights: {dtype: float32, shape: [5, 5], fill: uniform}
  out: {dtype: float32, shape: [n, n], role: out}
reference: stencil.py:reference
tolerance: {rtol: 1e-5, atol: 1e-5}
flops: 50 * n * n
bytes: 8 * n * n

source: stencil.cu
defines: [block_size_x, block_size_y, tile_x, tile_y]
launches:
  - kernel: stencil
    grid: [ceil(n / (block_size_x * tile_x)), ceil(n / (block_size_y * tile_y))]
    block: [block_size_x, block_size_y]
    args: [out, field, weights, n]
