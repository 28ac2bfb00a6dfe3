// A block walks along its rows of `a` and its columns of `b` one square tile at a time, staged in
// shared memory, so that a value read from global memory serves TILE multiply-adds.
// TILE: outputs along a block's edge.

__global__ void matmul_tiled(const float* a, const float* b, float* out, int m, int n, int k) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  const int x = threadIdx.x, y = threadIdx.y;
  const int tiles_across = (n + TILE - 1) / TILE;
  const size_t row = blockIdx.x / tiles_across * TILE + y;
  const size_t column = blockIdx.x % tiles_across * TILE + x;

  float sum = 0;
  for (int start = 0; start < k; start += TILE) {
    left[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    right[y][x] = start + y < k && column < n ? b[size_t(start + y) * n + column] : 0;
    __syncthreads();
    for (int p = 0; p < TILE; ++p) sum += left[y][p] * right[p][x];
    __syncthreads();
  }
  if (row < m && column < n) out[row * n + column] = sum;
}
