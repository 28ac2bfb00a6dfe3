description: A plain loop, compiled for one CPU core
device: cpu

require:
  - not device.gpu # one GPU thread would take many minutes

source: sinsum/sequential.cu
launches:
  - kernel: sinsum_sequential
    grid: [1]
    block: [1]
    args: [a, b, out, n, terms]
