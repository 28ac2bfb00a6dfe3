// A thread's work is a strip of ROWS pixels, one wide, for GROUP filters. Strips are numbered
// through the whole batch, so that no lane idles whatever the width, and loads and stores are
// coalesced.
#pragma once
#include "layer.cuh"

constexpr int BANDS = ceil_div(OUT_HEIGHT, ROWS), GROUPS = ceil_div(FILTERS, GROUP);

// Orders the weights as they are read: [group][c][j][i][filter], with zeros for missing filters.
template <class Weight>
__global__ void pack_weights(const float* __restrict__ weights, Weight* __restrict__ packed) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= GROUPS * TERMS * GROUP) return;
  const int filter = at / (TERMS * GROUP) * GROUP + at % GROUP, term = at / GROUP % TERMS;
  const int c = term / (MASK_WIDTH * MASK_WIDTH);
  const int j = term / MASK_WIDTH % MASK_WIDTH, i = term % MASK_WIDTH;
  packed[at] =
      filter < FILTERS ? weights[filter * TERMS + (c * MASK_WIDTH + i) * MASK_WIDTH + j] : 0.0f;
}

struct Strip {
  size_t b;
  int group, top, x;
  int borrowed;  // rows of the band above: the last band moves up, so that no load needs a test

  __device__ __forceinline__ void store(const float (&sums)[GROUP][ROWS], float* out) const {
    float* corner = out + out_index(b, group * GROUP, top, x);
#pragma unroll
    for (int m = 0; m < GROUP; ++m) {
      if (FILTERS % GROUP != 0 && group * GROUP + m >= FILTERS) break;
#pragma unroll
      for (int y = 0; y < ROWS; ++y) {
        if (OUT_HEIGHT % ROWS != 0 && y < borrowed) continue;
        __stcs(corner + out_index(0, m, y, 0), sums[m][y]);  // leaves the cache to the image
      }
    }
  }
};

// Blocks that share pixels and differ in filters are neighbours, so the L2 cache serves all but
// one.
__device__ __forceinline__ Strip thread_strip() {
  const size_t strip = size_t(blockIdx.x / GROUPS) * blockDim.x + threadIdx.x;
  const int in_image = strip % (BANDS * OUT_WIDTH);
  const int own_top = in_image / OUT_WIDTH * ROWS, top = min(own_top, OUT_HEIGHT - ROWS);
  return {strip / (BANDS * OUT_WIDTH), int(blockIdx.x % GROUPS), top, in_image % OUT_WIDTH,
          own_top - top};
}
