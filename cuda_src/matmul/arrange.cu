// Lays the inputs out for tuned.cu in whole tiles, filled up with zeros, so that its inner loop
// has no edge to test for and copies 16 aligned bytes at a time.
// TILE_M: the rows of a panel.

constexpr int TERMS = 32;  // of a panel, for one block: a cache line of each row
constexpr int WARPS = 8;

// panels[row / TILE_M][term][row % TILE_M], with `depth` terms: each panel of `a`, transposed.
__global__ void transpose_panels(const float* __restrict__ a, float* __restrict__ panels, int m,
                                 int k, int depth) {
  __shared__ float tile[TERMS][TILE_M + 1];
  const int blocks_across = (depth + TERMS - 1) / TERMS;
  const size_t top = blockIdx.x / blocks_across * TILE_M;
  const size_t start = blockIdx.x % blocks_across * TERMS;
#pragma unroll
  for (int i = 0; i < TILE_M; i += WARPS) {
    const size_t row = top + i + threadIdx.y, term = start + threadIdx.x;
    tile[threadIdx.x][i + threadIdx.y] = row < m && term < k ? a[row * k + term] : 0;
  }
  __syncthreads();
  float* const to = panels + top * depth + start * TILE_M;
#pragma unroll
  for (int i = 0; i < TERMS * TILE_M; i += TERMS * WARPS) {
    const unsigned at = i + threadIdx.y * TERMS + threadIdx.x;
    if (start + at / TILE_M < depth) to[at] = tile[at / TILE_M][at % TILE_M];
  }
}

// padded[term][column], with rows of `width`, a multiple of 4. A thread writes four values.
__global__ void pad(const float* __restrict__ b, float4* __restrict__ padded, int k, int n,
                    int depth, int width) {
  const size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const size_t term = 4 * at / width, column = 4 * at % width;
  const auto value = [&](int j) {
    return term < k && column + j < n ? b[term * n + column + j] : 0;
  };
  if (term < depth) padded[at] = make_float4(value(0), value(1), value(2), value(3));
}
