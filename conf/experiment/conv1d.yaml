description: Direct sums, transforms and two libraries, side by side
workload: conv1d

hydra:
  sweeper:
    params:
      variant: basic,constant,tiled,tuned,fft,cudnn,cupy
