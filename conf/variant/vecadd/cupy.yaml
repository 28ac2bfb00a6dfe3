description: CuPy's element-wise addition
call: runner.workloads.vecadd:by_cupy
