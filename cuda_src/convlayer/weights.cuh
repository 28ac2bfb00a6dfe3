// The weights, in constant memory if its 64 KiB hold them, and else in global memory.
#pragma once
#include "layer.cuh"

#if FILTERS * CHANNELS * MASK_WIDTH * MASK_WIDTH <= 16384
__constant__ float weights[FILTERS][CHANNELS][MASK_WIDTH][MASK_WIDTH];
#else
__device__ float weights[FILTERS][CHANNELS][MASK_WIDTH][MASK_WIDTH];
#endif

// One channel's share of one output. The rows of `window` are PITCH floats apart.
template <int PITCH>
__device__ __forceinline__ float channel_sum(const float* __restrict__ window, int filter, int c) {
  float sum = 0;
#pragma unroll MASK_UNROLL
  for (int i = 0; i < MASK_WIDTH; ++i) {
#pragma unroll MASK_UNROLL
    for (int j = 0; j < MASK_WIDTH; ++j) sum += window[i * PITCH + j] * weights[filter][c][i][j];
  }
  return sum;
}
