description: The uploads and downloads of sinsum with no kernel between them, as a floor for streams
workload: sinsum

reference: null
source: sinsum/basic.cu
launches:
  - kernel: sinsum_basic
    grid: [0] # launches nothing
    block: [1]
    args: [a, b, out, n, terms]
