// Outputs that lie a dilation apart in a column share their pixels, so a block takes only such
// rows, and a thread sums a strip of them from one column of pixels in registers. Adding 2³¹ to a
// wrapped product, which the multiplier does for free, makes it unsigned. Two of those join a
// 64-bit sum in two instructions, and the sum starts below zero by what they add. A large mask is
// cut into parts, whose blocks add to `out`. STRIP: outputs of a thread. TILE_COLUMNS ×
// TILE_STRIPS: threads of a block. PART_ROWS × PART_COLUMNS: weights that a block applies.
// DILATION: the problem's.

#include <cuda_pipeline.h>

constexpr int THREADS = TILE_COLUMNS * TILE_STRIPS;
constexpr int HEIGHT = TILE_STRIPS * STRIP + PART_ROWS - 1;
constexpr int WIDTH = TILE_COLUMNS + DILATION * (PART_COLUMNS - 1);
constexpr int WEIGHT_PITCH = (PART_ROWS + 3) / 4 * 4;
constexpr unsigned BIAS = 1u << 31;

// Starts to copy every DILATION-th row from (top, left) on, round the edges.
__device__ __forceinline__ void stage_pixels(unsigned (&pixels)[HEIGHT][WIDTH], const int* image,
                                             unsigned rows, unsigned columns, unsigned top,
                                             unsigned left, int thread) {
  constexpr int WARPS = THREADS / 32, READS = (WIDTH + 31) / 32;
  const int lane = thread % 32;
  const bool wraps = left + WIDTH > columns;
  for (int y = thread / 32; y < HEIGHT; y += WARPS) {
    const unsigned i = top + DILATION * y;
    const int* row = image + size_t(i < rows ? i : i % rows) * columns;
    if (wraps) {
      for (int x = lane; x < WIDTH; x += 32) {
        __pipeline_memcpy_async(&pixels[y][x], row + (left + x) % columns, 4);
      }
      continue;
    }
#pragma unroll
    for (int x = 0; x < 32 * READS; x += 32) {
      if (x + lane < WIDTH) __pipeline_memcpy_async(&pixels[y][lane] + x, row + left + lane + x, 4);
    }
  }
  __pipeline_commit();
}

__device__ __forceinline__ unsigned long long biased(unsigned pixel, unsigned weight) {
#if METHOD == 1 && !defined(__CUDA_ON_CPU__)
  unsigned product;
  asm("mad.lo.u32 %0, %1, %2, 0x80000000;" : "=r"(product) : "r"(pixel), "r"(weight));
  return product;
#else
  return pixel * weight + BIAS;
#endif
}

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    dilated_tuned(const int* __restrict__ image, const int* __restrict__ mask,
                  unsigned long long* __restrict__ out, int rows, int columns, int mask_rows,
                  int mask_columns) {
  __shared__ unsigned pixels[HEIGHT][WIDTH];
  __shared__ __align__(16) unsigned weights[PART_COLUMNS][WEIGHT_PITCH];
  const int out_rows = rows - mask_rows + 1, out_columns = columns - mask_columns + 1;
  const unsigned tiles = (out_columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const unsigned band = blockIdx.x / tiles, phases = min(DILATION, out_rows);
  const int top = band / phases * DILATION * TILE_STRIPS * STRIP + band % phases;
  const int left = blockIdx.x % tiles * TILE_COLUMNS;
  const int part_top = blockIdx.z * PART_ROWS, part_left = blockIdx.y * PART_COLUMNS;
  const int thread = threadIdx.y * TILE_COLUMNS + threadIdx.x;

  stage_pixels(pixels, image, rows, columns, top + DILATION * part_top, left + DILATION * part_left,
               thread);
  for (int at = thread; at < PART_ROWS * PART_COLUMNS; at += THREADS) {
    const int a = part_top + at / PART_COLUMNS, b = part_left + at % PART_COLUMNS;
    const bool inside = a < mask_rows && b < mask_columns;
    weights[b - part_left][a - part_top] = inside ? mask[a * mask_columns + b] : 0;
  }
  __pipeline_wait_prior(0);
  __syncthreads();

  const int i = top + DILATION * STRIP * threadIdx.y, j = left + threadIdx.x;
  if (i >= out_rows || j >= out_columns) return;
  unsigned long long sums[STRIP];
#pragma unroll
  for (int s = 0; s < STRIP; ++s) sums[s] = -1ull * BIAS * PART_ROWS * PART_COLUMNS;
#pragma unroll UNROLL
  for (int b = 0; b < PART_COLUMNS; ++b) {
    unsigned column[STRIP + PART_ROWS - 1];
#pragma unroll
    for (int y = 0; y < STRIP + PART_ROWS - 1; ++y) {
      column[y] = pixels[STRIP * threadIdx.y + y][threadIdx.x + DILATION * b];
    }
#pragma unroll
    for (int a = 0; a < PART_ROWS; ++a) {
#pragma unroll
      for (int s = 0; s < STRIP; ++s) sums[s] += biased(column[s + a], weights[b][a]);
    }
  }

  unsigned long long* result = out + size_t(i) * out_columns + j;
#pragma unroll
  for (int s = 0; s < STRIP; ++s, result += size_t(DILATION) * out_columns) {
    if (i + DILATION * s >= out_rows) break;
    if (gridDim.y * gridDim.z > 1) {
      atomicAdd(result, sums[s]);
    } else {
      *result = sums[s];
    }
  }
}
