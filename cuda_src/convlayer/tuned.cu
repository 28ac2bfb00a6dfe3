// A thread sums a tall strip, one pixel wide, for GROUP filters. For each column of the mask it
// loads ROWS + MASK_WIDTH - 1 pixels and a few vectors of weights through the L1 cache, and does
// ROWS × MASK_WIDTH × GROUP multiply-adds with them. There is no shared memory and no barrier.
// ROWS: pixels in a strip. GROUP: a multiple of 4. THREADS, RESIDENT_BLOCKS: launch bounds.
#include "strip.cuh"

constexpr int QUADS = GROUP / 4;

__device__ __forceinline__ void add_column(float (&sums)[GROUP][ROWS],
                                           const float* __restrict__ column,
                                           const float4* __restrict__ mask) {
#pragma unroll MASK_UNROLL
  for (int i = 0; i < MASK_WIDTH; ++i) {
#pragma unroll
    for (int quad = 0; quad < QUADS; ++quad) {
      const float4 four = mask[i * QUADS + quad];
      const float weights[] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int m = 0; m < 4; ++m) {
#pragma unroll
        for (int y = 0; y < ROWS; ++y) {
          float& sum = sums[4 * quad + m][y];
          sum = fmaf(column[(y + i) * WIDTH], weights[m], sum);
        }
      }
    }
  }
}

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    convlayer_tuned(const float* __restrict__ image, const float4* __restrict__ packed,
                    float* __restrict__ out, int batch) {
  const Strip strip = thread_strip();
  if (strip.b >= batch) return;
  const float4* mask = packed + strip.group * TERMS * QUADS;

  float sums[GROUP][ROWS] = {};
#pragma unroll 1
  for (int c = 0; c < CHANNELS; ++c) {
    const float* window = image + image_index(strip.b, c, strip.top, strip.x);
#pragma unroll 1  // one column's code stays in the instruction cache, and a whole mask's does not
    for (int j = 0; j < MASK_WIDTH; ++j) {
      add_column(sums, window + j, mask + (c * MASK_WIDTH + j) * MASK_WIDTH * QUADS);
    }
  }
  strip.store(sums, out);
}
