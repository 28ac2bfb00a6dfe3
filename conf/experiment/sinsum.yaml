description: One CPU core and two kernels, side by side
workload: sinsum

hydra:
  sweeper:
    params:
      variant: sequential,basic,tuned
