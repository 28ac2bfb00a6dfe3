// Each block stages its tile and all that the mask reaches in shared memory, so that a pixel is
// read and wrapped round the edge once instead of once for each weight.
// TILE: outputs along a block's edge. MASK_ROWS, MASK_COLUMNS, DILATION: the problem's.

constexpr int HEIGHT = TILE + DILATION * (MASK_ROWS - 1);
constexpr int WIDTH = TILE + DILATION * (MASK_COLUMNS - 1);

__global__ void __launch_bounds__(TILE < 32 ? TILE * TILE : 1024)
    dilated_tiled(const int* __restrict__ image, const int* __restrict__ mask,
                  unsigned long long* __restrict__ out, int rows, int columns) {
  extern __shared__ unsigned staged[];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  for (int y = threadIdx.y; y < HEIGHT; y += TILE) {
    const int* row = image + size_t((top + y) % rows) * columns;
    for (int x = threadIdx.x; x < WIDTH; x += TILE)
      staged[y * WIDTH + x] = row[(left + x) % columns];
  }
  __syncthreads();

  const int i = top + threadIdx.y, j = left + threadIdx.x;
  const int out_columns = columns - MASK_COLUMNS + 1;
  if (i > rows - MASK_ROWS || j >= out_columns) return;
  const unsigned* window = staged + threadIdx.y * WIDTH + threadIdx.x;
  unsigned long long sum = 0;
  for (int a = 0; a < MASK_ROWS; ++a) {
    for (int b = 0; b < MASK_COLUMNS; ++b) {
      sum += int(window[DILATION * (a * WIDTH + b)] * mask[a * MASK_COLUMNS + b]);
    }
  }
  out[size_t(i) * out_columns + j] = sum;
}
