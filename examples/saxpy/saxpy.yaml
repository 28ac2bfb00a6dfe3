# python -m runner examples/saxpy/saxpy.yaml block=64,128,256 -m
# Every top-level scalar that is not a reserved key is a parameter.
n: 1000000
alpha: 2.5
block: 256

arrays:                          # the problem
  x: {dtype: float32, shape: [n], fill: normal}
  y: {dtype: float32, shape: [n], fill: normal, role: inout}
reference: saxpy.py:reference    # def reference(x, y, alpha): return alpha * x + y
tolerance: {rtol: 1e-5, atol: 1e-6}
flops: 2 * n
bytes: 12 * n

source: saxpy.cu                 # one way to compute it
defines: {BLOCK: block}
require: [block % 32 == 0]
launches:
  - kernel: saxpy                # may be a template: saxpy<float, BLOCK>
    grid: [ceil(n / block)]
    block: [block]
    args: [n, alpha, x, y]
