// Each block stages one cube of the volume and its halo in shared memory, and the mask lies in
// constant memory, so that the inner loops have no bounds to check and read no global memory.
// TILE: outputs along a block's edge. MASK_WIDTH: at most 25.

constexpr int EDGE = TILE + MASK_WIDTH - 1;

__constant__ float weights[MASK_WIDTH][MASK_WIDTH][MASK_WIDTH];

__global__ void conv3d_tiled(const float* volume, float* out, int depth, int height, int width) {
  extern __shared__ float staged[];
  const int front = blockIdx.z * TILE, top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  const int thread = (threadIdx.z * TILE + threadIdx.y) * TILE + threadIdx.x;
  for (int at = thread; at < EDGE * EDGE * EDGE; at += TILE * TILE * TILE) {
    const int z = front + at / (EDGE * EDGE) - MASK_WIDTH / 2;
    const int y = top + at / EDGE % EDGE - MASK_WIDTH / 2;
    const int x = left + at % EDGE - MASK_WIDTH / 2;
    const bool inside = z >= 0 && z < depth && y >= 0 && y < height && x >= 0 && x < width;
    staged[at] = inside ? volume[(size_t(z) * height + y) * width + x] : 0;
  }
  __syncthreads();

  const int plane = front + threadIdx.z, row = top + threadIdx.y, column = left + threadIdx.x;
  if (plane >= depth || row >= height || column >= width) return;
  const float* window = staged + (threadIdx.z * EDGE + threadIdx.y) * EDGE + threadIdx.x;
  float sum = 0;
  for (int i = 0; i < MASK_WIDTH; ++i) {
    for (int j = 0; j < MASK_WIDTH; ++j) {
      for (int k = 0; k < MASK_WIDTH; ++k) {
        sum += window[(i * EDGE + j) * EDGE + k] * weights[i][j][k];
      }
    }
  }
  out[(size_t(plane) * height + row) * width + column] = sum;
}
