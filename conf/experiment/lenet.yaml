description: The whole network with the textbook, the fastest and cuDNN's convolutions
workload: lenet

hydra:
  sweeper:
    params:
      conv: basic,tuned,half,tensor,cudnn
