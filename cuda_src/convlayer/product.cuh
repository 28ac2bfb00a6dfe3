// One image's layer as a tiled matrix product: weights (FILTERS × TERMS) times the unrolled image
// (TERMS × PIXELS), whose elements come from `unrolled(term, pixel)`.
// TILE: the edge of a block, and of the tiles that it stages.
#pragma once
#include "layer.cuh"

template <class Unrolled>
__device__ __forceinline__ void multiply_tile(const float* __restrict__ weights, Unrolled unrolled,
                                              float* __restrict__ out, int first_pixel) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  const int row = threadIdx.y, filter = blockIdx.y * TILE + row;
  const int column = threadIdx.x, pixel = first_pixel + column;
  const bool inside = filter < FILTERS && pixel < PIXELS;

  float sum = 0;
  for (int term = 0; term < TERMS; term += TILE) {
    left[row][column] =
        filter < FILTERS && term + column < TERMS ? weights[filter * TERMS + term + column] : 0;
    right[row][column] = term + row < TERMS && pixel < PIXELS ? unrolled(term + row, pixel) : 0;
    __syncthreads();
    if (inside) {
#pragma unroll
      for (int k = 0; k < TILE; ++k) sum += left[row][k] * right[k][column];
    }
    __syncthreads();
  }
  if (inside) out[size_t(filter) * PIXELS + pixel] = sum;
}
