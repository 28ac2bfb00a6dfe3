description: One thread for each row, in transposed jagged diagonals
block: 256

arrays:
  jds_rows: {dtype: int32, shape: [rows]}
  jds_lengths: {dtype: int32, shape: [rows]}
  jds_starts: {dtype: int32}
  jds_columns: {dtype: int32, shape: [entries]}
  jds_values: {dtype: float32, shape: [entries]}

prepare: runner.workloads.spmv_formats:jagged_diagonals
source: spmv/jds.cu
launches:
  - kernel: spmv_jds
    grid: [ceil(rows / block)]
    block: [block]
    args: [jds_rows, jds_lengths, jds_starts, jds_columns, jds_values, x, out, rows]
