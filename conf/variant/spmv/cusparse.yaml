description: cuSPARSE's product for CSR, with the matrix analysed beforehand
algorithm: 1 # or 2, whose order of additions is fixed

require: ["algorithm in (1, 2)"]

call: runner.workloads.cusparse:multiply
