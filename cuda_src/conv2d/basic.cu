// The textbook kernel: each thread computes one output, and reads every pixel and weight that it
// needs from global memory.
// REAL: float or double. MASK_WIDTH: odd.

__global__ void conv2d_basic(const REAL* image, const REAL* weights, REAL* out, int channels,
                             int height, int width) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t filter = blockIdx.z;
  if (row >= height || column >= width) return;

  REAL sum = 0;
  for (int c = 0; c < channels; ++c) {
    const REAL* plane = image + size_t(c) * height * width;
    const REAL* mask = weights + (filter * channels + c) * MASK_WIDTH * MASK_WIDTH;
    for (int i = 0; i < MASK_WIDTH; ++i) {
      for (int j = 0; j < MASK_WIDTH; ++j) {
        const int x = row + i - MASK_WIDTH / 2;
        const int y = column + j - MASK_WIDTH / 2;
        if (x >= 0 && x < height && y >= 0 && y < width) {
          const REAL weight = mask[(MASK_WIDTH - 1 - i) * MASK_WIDTH + (MASK_WIDTH - 1 - j)];
          sum += weight * plane[size_t(x) * width + y];
        }
      }
    }
  }
  out[(filter * height + row) * width + column] = sum;
}
