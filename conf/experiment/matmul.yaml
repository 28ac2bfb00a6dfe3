description: The four ways to multiply matrices, side by side
workload: matmul

hydra:
  sweeper:
    params:
      variant: basic,tiled,tuned,cublas
