# A templated kernel with a header. The file has axes of its own, so it needs no -m:
#   python -m runner examples/stencil/stencil.yaml
#   python -m runner examples/stencil/stencil.yaml dtype=float64 streams=1,4 -m
size: 2048
rows: ${size}
radius: 2
dtype: float32
block_x: 32
block_y: 8
presets:
  small: {size: 100}

hydra:
  sweeper:
    params:
      block_x: 16,32,128
      block_y: 16,8,2
paired: [block_x, block_y] # three block shapes, not nine

arrays:
  field: {dtype: "${dtype}", shape: [rows, size], fill: uniform}
  smooth: {dtype: "${dtype}", shape: [rows, size], role: out}
reference: stencil.py:reference
flops: (2 * radius + 1) ** 2 * rows * size
split: {over: rows, halo: radius}

source: stencil.cu
defines:
  REAL: {by: dtype, float32: "'float'", float64: "'double'"}
  RADIUS: radius
  BLOCK_X: block_x
  BLOCK_Y: block_y
launches:
  - kernel: box_filter<REAL, RADIUS, BLOCK_X, BLOCK_Y>
    grid: [ceil(size / block_x), ceil(rows / block_y)]
    block: [block_x, block_y]
    args: [field, smooth, rows, size]
