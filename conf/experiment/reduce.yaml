description: The four ways to sum, side by side
workload: reduce

hydra:
  sweeper:
    params:
      variant: basic,tree,tuned,cub
