// The textbook kernel: each thread computes one output, and reads every voxel and weight that it
// needs from global memory.
// MASK_WIDTH: odd or even.

__global__ void conv3d_basic(const float* volume, const float* mask, float* out, int depth,
                             int height, int width) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int plane = blockIdx.z * blockDim.z + threadIdx.z;
  if (plane >= depth || row >= height || column >= width) return;

  float sum = 0;
  for (int i = 0; i < MASK_WIDTH; ++i) {
    for (int j = 0; j < MASK_WIDTH; ++j) {
      for (int k = 0; k < MASK_WIDTH; ++k) {
        const int z = plane + i - MASK_WIDTH / 2;
        const int y = row + j - MASK_WIDTH / 2;
        const int x = column + k - MASK_WIDTH / 2;
        if (z >= 0 && z < depth && y >= 0 && y < height && x >= 0 && x < width) {
          const float weight = mask[(i * MASK_WIDTH + j) * MASK_WIDTH + k];
          sum += volume[(size_t(z) * height + y) * width + x] * weight;
        }
      }
    }
  }
  out[(size_t(plane) * height + row) * width + column] = sum;
}
