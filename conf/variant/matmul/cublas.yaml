description: cuBLAS in true float32, through PyTorch

call: runner.workloads.matmul:cublas
