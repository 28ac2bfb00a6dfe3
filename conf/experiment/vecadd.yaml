description: The three ways to add vectors, side by side
workload: vecadd

hydra:
  sweeper:
    params:
      variant: basic,tuned,cupy
