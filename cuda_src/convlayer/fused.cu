// The product of `im2col` without its matrix: each element of a tile is fetched from the place in
// the image that it would have been copied from.
// TILE: the edge of the product's tiles.
#include "product.cuh"

__global__ void convlayer_fused(const float* __restrict__ image, const float* __restrict__ weights,
                                float* __restrict__ out) {
  constexpr int TILES = ceil_div(PIXELS, TILE);
  const size_t b = blockIdx.x / TILES;
  const float* planes = image + image_index(b, 0, 0, 0);
  const auto gathered = [=](unsigned term, unsigned pixel) {
    const int c = term / (MASK_WIDTH * MASK_WIDTH);
    const int i = term / MASK_WIDTH % MASK_WIDTH, j = term % MASK_WIDTH;
    return planes[(c * HEIGHT + pixel / OUT_WIDTH + i) * WIDTH + pixel % OUT_WIDTH + j];
  };
  multiply_tile(weights, gathered, out + out_index(b, 0, 0, 0), blockIdx.x % TILES * TILE);
}
