description: The four ways to convolve a volume, side by side
workload: conv3d

hydra:
  sweeper:
    params:
      variant: basic,tiled,tuned,cupy
