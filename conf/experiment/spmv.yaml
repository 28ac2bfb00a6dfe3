description: The five ways to multiply by a sparse matrix, side by side
workload: spmv

hydra:
  sweeper:
    params:
      variant: csr,jds,staged,tuned,cusparse
