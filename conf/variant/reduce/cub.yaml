description: CUB's DeviceReduce::Sum

arrays:
  storage: {dtype: uint8, shape: [1048576], role: scratch}

call: runner.workloads.cub:reduce
