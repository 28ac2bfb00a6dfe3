// A block stages each channel's tile and its halo in shared memory, so that a pixel is read from
// global memory about twice for each filter instead of mask_width² times.
#include "tile.cuh"

__global__ void convlayer_tiled(const float* image, const float* weights, float* out, int channels,
                                int height, int width, int filters, int mask_width) {
  extern __shared__ float staged[];
  const int out_height = height - mask_width + 1, out_width = width - mask_width + 1;
  const int edge = blockDim.x + mask_width - 1;
  const Tile tile = block_tile(out_height, out_width, blockDim.y, blockDim.x);
  const int filter = blockIdx.y, y = tile.top + threadIdx.y, x = tile.left + threadIdx.x;
  const bool inside = y < out_height && x < out_width;

  float sum = 0;
  for (int c = 0; c < channels; ++c) {
    stage_tile(staged, image + (tile.b * channels + c) * height * width, height, width, tile,
               blockDim.x, edge);
    __syncthreads();
    for (int i = 0; inside && i < mask_width; ++i) {
      for (int j = 0; j < mask_width; ++j) {
        sum += staged[(threadIdx.y + i) * edge + threadIdx.x + j] *
               weights[((filter * channels + c) * mask_width + i) * mask_width + j];
      }
    }
    __syncthreads();
  }
  if (inside) out[((tile.b * filters + filter) * out_height + y) * out_width + x] = sum;
}
