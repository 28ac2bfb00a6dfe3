description: CUB's DeviceScan::InclusiveSum

arrays:
  storage: {dtype: uint8, shape: [1048576 + n // 16], role: scratch}

call: runner.workloads.cub:scan
