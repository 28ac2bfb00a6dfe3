description: A copy in 16-byte pieces, or eight independent chains of multiply-adds a thread
block: 256

source: ceilings/basic.cu
defines: {REAL: "'double' if ceiling == 'float64' else 'float'"}
launches:
  - kernel: ceilings_copy
    when: links == 0
    grid: [ceil(n / block)]
    block: [block]
    args: [x, out, n]
  - kernel: ceilings_chains
    when: links > 0
    grid: [ceil(n / (8 * block))]
    block: [block]
    args: [x, out, n, links, 1, 1]
