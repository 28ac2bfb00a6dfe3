// A 5×5 weighted stencil with zeros outside the field. Each thread computes tile_x × tile_y cells.
// The macros have the names that Kernel Tuner expects.
extern "C" __global__ void stencil(float* __restrict__ out, const float* __restrict__ field,
                                   const float* __restrict__ weights, int n) {
#pragma unroll
  for (int i = 0; i < tile_y; i++) {
#pragma unroll
    for (int j = 0; j < tile_x; j++) {
      const int y = (blockIdx.y * block_size_y + threadIdx.y) * tile_y + i;
      const int x = (blockIdx.x * tile_x + j) * block_size_x + threadIdx.x;
      if (y >= n || x >= n) continue;
      float sum = 0;
      for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
          const bool inside = y + dy >= 0 && y + dy < n && x + dx >= 0 && x + dx < n;
          if (inside) sum += weights[(dy + 2) * 5 + dx + 2] * field[(y + dy) * n + x + dx];
        }
      }
      out[y * n + x] = sum;
    }
  }
}
