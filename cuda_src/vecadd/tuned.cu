// Each thread moves 16 bytes at a time, so that enough bytes are in flight to fill the memory bus.
// More work for each thread, or hints to the caches, only slow it down.

__global__ void vecadd_tuned(const float* __restrict__ a, const float* __restrict__ b,
                             float* __restrict__ out, unsigned n) {
  const unsigned first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (first + 4 <= n) {
    const float4 x = *reinterpret_cast<const float4*>(a + first);
    const float4 y = *reinterpret_cast<const float4*>(b + first);
    *reinterpret_cast<float4*>(out + first) =
        make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
  } else {
    for (unsigned i = first; i < n; ++i) out[i] = a[i] + b[i];
  }
}
