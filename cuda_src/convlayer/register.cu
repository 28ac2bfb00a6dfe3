// A thread keeps the sums of a patch of pixels for several filters in registers. Each value that it
// loads then feeds many multiply-adds instead of one, and the L1 cache is enough to supply them.
// ROWS, COLUMNS: a thread's pixels. GROUP: its filters.
#include "weights.cuh"

constexpr int DOWN = ceil_div(OUT_HEIGHT, ROWS), ACROSS = ceil_div(OUT_WIDTH, COLUMNS);

__global__ void convlayer_register(const float* __restrict__ image, float* __restrict__ out,
                                   int batch) {
  const size_t patch = size_t(blockIdx.x) * blockDim.x + threadIdx.x, b = patch / (DOWN * ACROSS);
  if (b >= batch) return;
  // A patch that would cross an edge moves back inside, so that no load needs a test.
  const int own_top = patch / ACROSS % DOWN * ROWS, top = min(own_top, OUT_HEIGHT - ROWS);
  const int own_left = patch % ACROSS * COLUMNS, left = min(own_left, OUT_WIDTH - COLUMNS);
  const int own_first = GROUP == FILTERS ? 0 : blockIdx.y * GROUP;
  const int first = min(own_first, FILTERS - GROUP);

  float sums[GROUP][ROWS][COLUMNS] = {};
#pragma unroll 1
  for (int c = 0; c < CHANNELS; ++c) {
    const float* window = image + image_index(b, c, top, left);
#pragma unroll MASK_UNROLL
    for (int i = 0; i < MASK_WIDTH; ++i) {
#pragma unroll MASK_UNROLL
      for (int j = 0; j < MASK_WIDTH; ++j) {
#pragma unroll
        for (int m = 0; m < GROUP; ++m) {
#pragma unroll
          for (int at = 0; at < ROWS * COLUMNS; ++at) {
            const int y = at / COLUMNS, x = at % COLUMNS;
            sums[m][y][x] =
                fmaf(window[(y + i) * WIDTH + x + j], weights[first + m][c][i][j], sums[m][y][x]);
          }
        }
      }
    }
  }

  float* corner = out + out_index(b, first, top, left);
#pragma unroll
  for (int m = 0; m < GROUP; ++m) {
#pragma unroll
    for (int at = 0; at < ROWS * COLUMNS; ++at) {
      const int y = at / COLUMNS, x = at % COLUMNS;
      if (first + m >= own_first && top + y >= own_top && left + x >= own_left) {
        corner[out_index(0, m, y, x)] = sums[m][y][x];
      }
    }
  }
}
