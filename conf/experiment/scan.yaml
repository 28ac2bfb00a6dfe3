description: The three ways to form prefix sums, side by side
workload: scan

hydra:
  sweeper:
    params:
      variant: basic,tuned,cub
