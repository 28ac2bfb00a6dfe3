// Each thread sums one output straight from global memory: two loads for every multiply-add.
// The grid is one-dimensional, since a second dimension would end at 65,535 blocks.

__global__ void matmul_basic(const float* a, const float* b, float* out, int m, int n, int k) {
  const int tiles_across = (n + blockDim.x - 1) / blockDim.x;
  const size_t row = blockIdx.x / tiles_across * blockDim.y + threadIdx.y;
  const size_t column = blockIdx.x % tiles_across * blockDim.x + threadIdx.x;
  if (row >= m || column >= n) return;

  float sum = 0;
  for (int p = 0; p < k; ++p) sum += a[row * k + p] * b[size_t(p) * n + column];
  out[row * n + column] = sum;
}
