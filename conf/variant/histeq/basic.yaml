description: A kernel for each stage, with the histogram in global memory
block: 256

arrays:
  histogram: {dtype: uint32, shape: [256], role: scratch}
  cdf: {dtype: uint32, shape: [256], role: scratch}

source: histeq/basic.cu
launches:
  - zero: histogram
  - kernel: count_grays
    grid: [ceil(pixels / block)]
    block: [block]
    args: [image, histogram, pixels]
  - kernel: accumulate
    grid: [1]
    block: [256]
    args: [histogram, cdf]
  - kernel: equalise
    grid: [ceil(3 * pixels / block)]
    block: [block]
    args: [image, cdf, out, 3 * pixels]
