description: cuSPARSE's product for CSR, through PyTorch
call: runner.workloads.spmv:by_cusparse
