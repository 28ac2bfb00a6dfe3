// Each thread moves 16 bytes at a time, and asks for all its inputs before it uses any, so that
// enough bytes are in flight to fill the memory bus.
// BLOCK: threads. VECTORS: float4s that each of them adds.
#include "hints.cuh"

__global__ void __launch_bounds__(BLOCK)
    vecadd_tuned(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ out,
                 unsigned n) {
  constexpr unsigned TILE = 4 * VECTORS * BLOCK;
  const unsigned start = blockIdx.x * TILE;
  if (start + TILE > n) {
    for (unsigned i = start + threadIdx.x; i < n; i += BLOCK) out[i] = a[i] + b[i];
    return;
  }

  const unsigned first = start / 4 + threadIdx.x;
  float4 x[VECTORS], y[VECTORS];
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    x[v] = load(reinterpret_cast<const float4*>(a) + first + v * BLOCK);
    y[v] = load(reinterpret_cast<const float4*>(b) + first + v * BLOCK);
  }
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    store(reinterpret_cast<float4*>(out) + first + v * BLOCK,
          make_float4(x[v].x + y[v].x, x[v].y + y[v].y, x[v].z + y[v].z, x[v].w + y[v].w));
  }
}
