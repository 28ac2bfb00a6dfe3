description: cuDNN's own choice of its fastest algorithm, through PyTorch

call: runner.workloads.conv1d_libraries:cudnn
