// The strips of `tuned` in FP16: one instruction multiplies a pixel by the weights of two filters.
// Inputs are rounded as they are loaded. A long sum would lose too much in FP16, so that of each
// PLANES channels is added to the others in float32.
// ROWS: a thread's pixels. GROUP: its filters, 4 or 8.
#include <cuda_fp16.h>

#include "strip.cuh"

constexpr int PAIRS = GROUP / 2;

struct alignas(4 * PAIRS) Weights {
  __half2_raw pairs[PAIRS];  // a __half2 has a copy constructor, which would split the load
};

__device__ __forceinline__ void add_column(__half2 (&sums)[PAIRS][ROWS],
                                           const float* __restrict__ column,
                                           const Weights* __restrict__ mask) {
#pragma unroll MASK_UNROLL
  for (int i = 0; i < MASK_WIDTH; ++i) {
    const Weights weights = mask[i];
#pragma unroll
    for (int y = 0; y < ROWS; ++y) {
      const __half2 pixel = __float2half2_rn(column[(y + i) * WIDTH]);
#pragma unroll
      for (int p = 0; p < PAIRS; ++p)
        sums[p][y] = __hfma2(pixel, __half2(weights.pairs[p]), sums[p][y]);
    }
  }
}

__global__ void __launch_bounds__(128, 3)
    convlayer_half(const float* __restrict__ image, const Weights* __restrict__ packed,
                   float* __restrict__ out, int batch) {
  const Strip strip = thread_strip();
  if (strip.b >= batch) return;
  const Weights* mask = packed + strip.group * TERMS;

  float sums[GROUP][ROWS] = {};
  for (int first = 0; first < CHANNELS; first += PLANES) {
    __half2 narrow[PAIRS][ROWS] = {};
#pragma unroll 1
    for (int c = first; c < min(first + PLANES, CHANNELS); ++c) {
      const float* window = image + image_index(strip.b, c, strip.top, strip.x);
#pragma unroll 1
      for (int j = 0; j < MASK_WIDTH; ++j) {
        add_column(narrow, window + j, mask + (c * MASK_WIDTH + j) * MASK_WIDTH);
      }
    }
#pragma unroll
    for (int m = 0; m < GROUP; ++m) {
#pragma unroll
      for (int y = 0; y < ROWS; ++y) {
        sums[m][y] += m % 2 ? __high2float(narrow[m / 2][y]) : __low2float(narrow[m / 2][y]);
      }
    }
  }
  strip.store(sums, out);
}
