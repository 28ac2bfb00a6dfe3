description: The two ways to equalise an image, side by side
workload: histeq

hydra:
  sweeper:
    params:
      variant: basic,tuned
