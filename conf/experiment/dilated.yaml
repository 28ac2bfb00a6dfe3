description: The three dilated convolutions, side by side
workload: dilated

hydra:
  sweeper:
    params:
      variant: basic,tiled,tuned
