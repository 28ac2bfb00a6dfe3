// The textbook kernel: each thread walks along one row, so neighbouring threads read far apart and
// a warp takes as long as its longest row.

__global__ void spmv_csr(const int* row_starts, const int* column_of, const float* values,
                         const float* x, float* out, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int e = row_starts[row]; e < row_starts[row + 1]; ++e) sum += values[e] * x[column_of[e]];
  out[row] = sum;
}
