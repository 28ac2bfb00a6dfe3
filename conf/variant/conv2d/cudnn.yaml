description: cuDNN's own choice of its fastest algorithm, through PyTorch

arrays:
  flipped:
    dtype: ${dtype}
    shape: [filters, channels, mask_width, mask_width]

prepare: runner.workloads.conv2d_cudnn:flip
call: runner.workloads.conv2d_cudnn:convolve
