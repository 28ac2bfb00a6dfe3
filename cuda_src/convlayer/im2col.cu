// Writes each window of an image out as a column of a matrix, which makes the layer a matrix
// product. That matrix is MASK_WIDTH² times the image, so a piece of the batch is done at a time.
// TILE: the edge of the product's tiles.
#include "product.cuh"

// A thread copies one channel of one window.
__global__ void unroll(const float* __restrict__ image, float* __restrict__ unrolled, int first) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x, c = at / PIXELS, pixel = at % PIXELS;
  if (c >= CHANNELS) return;
  const float* window =
      image + image_index(first + blockIdx.y, c, pixel / OUT_WIDTH, pixel % OUT_WIDTH);
  float* column =
      unrolled + (size_t(blockIdx.y) * TERMS + c * MASK_WIDTH * MASK_WIDTH) * PIXELS + pixel;
  for (int i = 0; i < MASK_WIDTH; ++i) {
    for (int j = 0; j < MASK_WIDTH; ++j) {
      column[size_t(i * MASK_WIDTH + j) * PIXELS] = window[i * WIDTH + j];
    }
  }
}

__global__ void multiply(const float* __restrict__ weights, const float* __restrict__ unrolled,
                         float* __restrict__ out, int first) {
  const float* matrix = unrolled + size_t(blockIdx.z) * TERMS * PIXELS;
  const auto stored = [=](size_t term, int pixel) { return matrix[term * PIXELS + pixel]; };
  multiply_tile(weights, stored, out + out_index(first + blockIdx.z, 0, 0, 0), blockIdx.x * TILE);
}
