// Each channel has blocks of its own, which add their sums to a zeroed output atomically. There is
// no barrier, but the output crosses the memory bus once for each channel, in no fixed order.
#include "weights.cuh"

__global__ void convlayer_atomic(const float* __restrict__ image, float* __restrict__ out,
                                 int batch) {
  const size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x, b = at / PIXELS;
  if (b >= batch) return;
  const int pixel = at % PIXELS, y = pixel / OUT_WIDTH, x = pixel % OUT_WIDTH;
  const int filter = blockIdx.y, c = blockIdx.z;
  atomicAdd(out + out_index(b, filter, y, x),
            channel_sum<WIDTH>(image + image_index(b, c, y, x), filter, c));
}
