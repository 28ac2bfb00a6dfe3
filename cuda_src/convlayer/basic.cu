// The textbook kernel: one thread for each output, with every operand read from global memory.
#include "tile.cuh"

__global__ void convlayer_basic(const float* image, const float* weights, float* out, int channels,
                                int height, int width, int filters, int mask_width) {
  const int out_height = height - mask_width + 1, out_width = width - mask_width + 1;
  const Tile tile = block_tile(out_height, out_width, blockDim.y, blockDim.x);
  const int filter = blockIdx.y, y = tile.top + threadIdx.y, x = tile.left + threadIdx.x;
  if (y >= out_height || x >= out_width) return;

  float sum = 0;
  for (int c = 0; c < channels; ++c) {
    for (int i = 0; i < mask_width; ++i) {
      for (int j = 0; j < mask_width; ++j) {
        sum += image[((tile.b * channels + c) * height + y + i) * width + x + j] *
               weights[((filter * channels + c) * mask_width + i) * mask_width + j];
      }
    }
  }
  out[((tile.b * filters + filter) * out_height + y) * out_width + x] = sum;
}
