# The floor under conv2d: `python -m runner benchmarks/variants/conv2d_fill.yaml`.
description: Merely fills an array of the size of conv2d's output; unchecked

height: 1024
width: 1024
filters: 64
dtype: float64 # or float32

derived:
  real: {by: dtype, float64: "'double'", float32: "'float'"}
  item_bytes: {by: dtype, float64: 8, float32: 4}
  items: filters * height * width

arrays:
  out: {dtype: "${dtype}", shape: [filters, height, width], role: out}
bytes: item_bytes * items

source: conv2d_fill.cu
defines: {REAL: real}
launches:
  - kernel: fill
    grid: [ceil(items * item_bytes / 16 / 256)]
    block: [256]
    args: [out, items]
