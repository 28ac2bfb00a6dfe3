// Each block stages one input tile and its halo in shared memory and applies every filter to it, so
// that a pixel is read from global memory once instead of filters × MASK_WIDTH² times.
// Where the channels or the mask do not fit at once, further passes add to the output.
// TILE: output pixels along a block's edge. REAL: float or double. MASK_WIDTH: odd.
// PLANES: channels in a pass. SPAN: rows and columns of the mask in a pass.

constexpr int EDGE = TILE + SPAN - 1;
constexpr int THREADS = TILE * TILE;

// One pass's share of the sum. `mask` points to the weight of its first term, and runs backwards.
__device__ __forceinline__ REAL partial_sum(const REAL* window, const REAL* mask, int planes,
                                            int rows, int columns) {
  REAL sum = 0;
  for (int c = 0; c < PLANES && c < planes; ++c) {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        sum += mask[(c * MASK_WIDTH - i) * MASK_WIDTH - j] * window[(c * EDGE + i) * EDGE + j];
      }
    }
  }
  return sum;
}

// Copies the square at (top, left) of each plane, with zeros outside the image.
__device__ __forceinline__ void stage(REAL* staged, const REAL* image, int planes, int height,
                                      int width, int top, int left) {
  for (int at = threadIdx.y * TILE + threadIdx.x; at < planes * EDGE * EDGE; at += THREADS) {
    const size_t c = at / (EDGE * EDGE);
    const int x = top + at / EDGE % EDGE;
    const int y = left + at % EDGE;
    const bool inside = x >= 0 && x < height && y >= 0 && y < width;
    staged[at] = inside ? image[(c * height + x) * width + y] : 0;
  }
}

__global__ void __launch_bounds__(THREADS < 1024 ? THREADS : 1024)
    conv2d_tiled(const REAL* __restrict__ image, const REAL* __restrict__ weights,
                 REAL* __restrict__ out, int channels, int height, int width, int filters) {
  extern __shared__ REAL staged[];
  const int top = blockIdx.y * TILE, row = top + threadIdx.y;
  const int left = blockIdx.x * TILE, column = left + threadIdx.x;
  const size_t pixels = size_t(height) * width;
  const REAL* window = staged + threadIdx.y * EDGE + threadIdx.x;

  for (int c = 0; c < channels; c += PLANES) {
    const int planes = min(PLANES, channels - c);
    for (int i = 0; i < MASK_WIDTH; i += SPAN) {
      for (int j = 0; j < MASK_WIDTH; j += SPAN) {
        const bool first = c == 0 && i == 0 && j == 0;
        if (!first) __syncthreads();
        stage(staged, image + c * pixels, planes, height, width, top + i - MASK_WIDTH / 2,
              left + j - MASK_WIDTH / 2);
        __syncthreads();
        if (row >= height || column >= width) continue;

        for (size_t filter = 0; filter < size_t(filters); ++filter) {
          const REAL* mask = weights + (filter * channels + c) * MASK_WIDTH * MASK_WIDTH +
                             (MASK_WIDTH - 1 - i) * MASK_WIDTH + (MASK_WIDTH - 1 - j);
          const REAL sum = partial_sum(window, mask, planes, min(SPAN, MASK_WIDTH - i),
                                       min(SPAN, MASK_WIDTH - j));
          REAL* result = out + filter * pixels + size_t(row) * width + column;
          *result = first ? sum : *result + sum;
        }
      }
    }
  }
}
