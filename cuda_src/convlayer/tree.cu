// LANES threads share the channels of one output, and add their sums pairwise in shared memory.
// That buys parallelism, which pays only where the batch is too small to fill the GPU.
// LANES: a power of two. SPAN: a block's outputs.
#include "weights.cuh"

__global__ void convlayer_tree(const float* __restrict__ image, float* __restrict__ out,
                               int batch) {
  __shared__ float sums[LANES][SPAN];
  const size_t at = size_t(blockIdx.x) * SPAN + threadIdx.x, b = at / PIXELS;
  const int pixel = at % PIXELS, y = pixel / OUT_WIDTH, x = pixel % OUT_WIDTH;
  const int filter = blockIdx.y, lane = threadIdx.y;

  float sum = 0;
  for (int c = lane; c < CHANNELS && b < batch; c += LANES) {
    sum += channel_sum<WIDTH>(image + image_index(b, c, y, x), filter, c);
  }
  for (int stride = LANES / 2; stride > 0; stride /= 2) {
    if (lane >= stride && lane < 2 * stride) sums[lane][threadIdx.x] = sum;
    __syncthreads();
    if (lane < stride) sum += sums[lane + stride][threadIdx.x];
  }
  if (lane == 0 && b < batch) out[out_index(b, filter, y, x)] = sum;
}
