# A Triton kernel beside a CUDA one, checked and timed alike. Without a GPU it is skipped.
#   python -m runner examples/triton/softplus.yaml block=256,1024 -m
n: 16000000
block: 256
presets:
  small: {n: 10001}

arrays:
  x: {dtype: float32, shape: [n], fill: normal}
  y: {dtype: float32, shape: [n], role: out}
reference: softplus.py:reference
bytes: 8 * n

variants:
  cuda:
    source: softplus.cu
    launches:
      - {kernel: softplus, grid: ceil(n / block), block: block, args: [x, y, n]}
  triton:
    call: softplus_triton.py:launch
