// Register tiling in FP16: one instruction multiplies a pixel by the weights of two filters. Inputs
// are rounded as they are loaded, and each channel's sum is added to the others in float32.
// ROWS: a thread's pixels. GROUP: its filters, an even number.
#include <cuda_fp16.h>

#include "strip.cuh"

constexpr int PAIRS = GROUP / 2;

struct alignas(PAIRS == 3 ? 4 : 4 * PAIRS) Weights {
  __half2 pairs[PAIRS];
};

__device__ __forceinline__ void add_channel(float (&sums)[GROUP][ROWS],
                                            const float* __restrict__ window,
                                            const Weights* __restrict__ mask) {
  __half2 narrow[PAIRS][ROWS] = {};
#pragma unroll 1
  for (int j = 0; j < MASK_WIDTH; ++j) {
#pragma unroll MASK_UNROLL
    for (int i = 0; i < MASK_WIDTH; ++i) {
      const Weights weights = mask[j * MASK_WIDTH + i];
#pragma unroll
      for (int y = 0; y < ROWS; ++y) {
        const __half2 pixel = __float2half2_rn(window[(y + i) * WIDTH + j]);
#pragma unroll
        for (int p = 0; p < PAIRS; ++p)
          narrow[p][y] = __hfma2(pixel, weights.pairs[p], narrow[p][y]);
      }
    }
  }
#pragma unroll
  for (int p = 0; p < PAIRS; ++p) {
#pragma unroll
    for (int y = 0; y < ROWS; ++y) {
      sums[2 * p][y] += __low2float(narrow[p][y]);
      sums[2 * p + 1][y] += __high2float(narrow[p][y]);
    }
  }
}

__global__ void convlayer_half(const float* __restrict__ image, const Weights* __restrict__ packed,
                               float* __restrict__ out, int batch) {
  const Strip strip = thread_strip();
  if (strip.b >= batch) return;
  float sums[GROUP][ROWS] = {};
#pragma unroll 1
  for (int c = 0; c < CHANNELS; ++c) {
    add_channel(sums, image + image_index(strip.b, c, strip.top, strip.x),
                packed + strip.group * TERMS + c * MASK_WIDTH * MASK_WIDTH);
  }
  strip.store(sums, out);
}
