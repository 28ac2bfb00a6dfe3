// Rows are sorted from long to short, and diagonal d holds entry d of every row that has one. So
// neighbouring threads read neighbouring words, and a warp's rows end together.

__global__ void spmv_jds(const int* row_of, const int* lengths, const int* diagonal_starts,
                         const int* column_of, const float* values, const float* x, float* out,
                         int rows) {
  const int rank = blockIdx.x * blockDim.x + threadIdx.x;
  if (rank >= rows) return;
  float sum = 0;
  for (int d = 0; d < lengths[rank]; ++d) {
    const int e = diagonal_starts[d] + rank;
    sum += values[e] * x[column_of[e]];
  }
  out[row_of[rank]] = sum;
}
