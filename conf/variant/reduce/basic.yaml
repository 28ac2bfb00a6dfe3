description: Each thread adds one element to the total, atomically
block: 256

# One chain of n additions rounds n times.
tolerance:
  rtol: 0 if exact else 1e-5 + 2 ** -23 * sqrt(n)
  atol: 0 if exact else 1e-5 + ulp * (16 + 3 * sqrt(n))

source: reduce/basic.cu
launches:
  - zero: out
  - kernel: reduce_basic
    grid: [ceil(n / block)]
    block: [block]
    args: [values, out, n]
