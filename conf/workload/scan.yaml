# out[i] = values[0] + ... + values[i]
description: The inclusive prefix sums of a vector
variant: basic

n: 67108864
inputs: signs # or random
spread: 1 # the inputs' standard deviation, which `data=` sets

presets:
  small: {n: 100000}
  large: {n: 268435456}

require: [1 <= n < 2 ** 31]

derived:
  exact: inputs == 'signs' # sums of ±1 are, in any order
  ulp: 2 ** -23 * spread * sqrt(n) # of a typical partial sum

arrays:
  values:
    dtype: float32
    shape: [n]
    fill: {by: inputs, signs: "runner.workloads.reduce:signs", random: normal}
  out: {dtype: float32, shape: [n], role: out}

load: runner.workloads.scan:load
reference: runner.workloads.scan:reference
# Allows the roundings of a tree within each block, and of one chain through the blocks.
tolerance:
  rtol: 0 if exact else 1e-5
  atol: 0 if exact else 1e-5 + ulp * (16 + sqrt(n / 256))
flops: n
bytes: 8 * n
