# Two launches with a scratch array between them, beside one launch that adds atomically.
#   python -m runner examples/reduction/reduction.yaml block=128,256,1024 -m
n: 4000000
block: 256
presets:
  small: {n: 10001}

arrays:
  values: {dtype: int32, shape: [n], fill: {integers: [-1000, 1000]}}
  total: {dtype: int32, shape: [1], role: out}
reference: reduction.py:reference
bytes: 4 * n

source: reduction.cu
require: [block % 32 == 0]
derived:
  blocks: min(ceil(n / block), 4 * device.multiprocessors)

variants:
  two_pass:
    arrays:
      partial: {dtype: int32, shape: [blocks], role: scratch}
    launches: # a named step gets its own time
      - {name: first, kernel: block_sums, grid: blocks, block: block, args: [values, n, partial]}
      - {name: second, kernel: block_sums, grid: 1, block: block, args: [partial, blocks, total]}
  atomic:
    launches:
      - zero: total
      - {kernel: atomic_sum, grid: blocks, block: block, args: [values, n, total]}
