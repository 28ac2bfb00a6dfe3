// As `constant`, but compiled for the layer's sizes: the loops over the mask unroll, and their
// counters and index arithmetic become offsets inside the load instructions.
// TILE: output pixels along a block's edge.
#include "tile.cuh"
#include "weights.cuh"

constexpr int EDGE = TILE + MASK_WIDTH - 1;

__global__ void convlayer_unrolled(const float* __restrict__ image, float* __restrict__ out) {
  extern __shared__ float staged[];
  const Tile tile = block_tile(OUT_HEIGHT, OUT_WIDTH, TILE, TILE);
  const int filter = blockIdx.y, y = tile.top + threadIdx.y, x = tile.left + threadIdx.x;
  const bool inside = y < OUT_HEIGHT && x < OUT_WIDTH;

  float sum = 0;
  for (int c = 0; c < CHANNELS; ++c) {
    if (c > 0) __syncthreads();
    stage_tile(staged, image + image_index(tile.b, c, 0, 0), HEIGHT, WIDTH, tile, TILE, EDGE);
    __syncthreads();
    if (inside) sum += channel_sum<EDGE>(staged + threadIdx.y * EDGE + threadIdx.x, filter, c);
  }
  if (inside) out[out_index(tile.b, filter, y, x)] = sum;
}
