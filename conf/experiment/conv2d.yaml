description: The four ways to convolve, side by side
workload: conv2d

hydra:
  sweeper:
    params:
      variant: basic,tiled,tuned,cudnn
