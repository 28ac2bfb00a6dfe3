// Long-lived blocks stream through the vector with several 16-byte loads in flight. The last block
// to finish adds up the blocks' sums, so there is one launch and the order of additions is fixed.
// BLOCK: threads, in whole warps. VECTORS: float4s that a thread loads at once.

// Wraps to zero as the last block arrives, which saves clearing it before each launch. Two launches
// of this kernel must therefore not overlap.
__device__ unsigned finished_blocks;

__device__ float warp_sum(float sum) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  return sum;
}

// Only the first warp gets the result.
__device__ float block_sum(float sum) {
  __shared__ float sums[BLOCK / 32];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  return threadIdx.x < 32 ? warp_sum(threadIdx.x < BLOCK / 32 ? sums[threadIdx.x] : 0) : 0;
}

__global__ void __launch_bounds__(BLOCK)
    reduce_tuned(const float* __restrict__ values, float* partial_sums, float* out, unsigned n) {
  constexpr unsigned TILE = 4 * VECTORS * BLOCK;
  float sum = 0;
  unsigned start = blockIdx.x * TILE;
  for (; start + TILE <= n; start += gridDim.x * TILE) {
    const float4* mine = reinterpret_cast<const float4*>(values + start) + threadIdx.x;
    float4 x[VECTORS];
#pragma unroll
    for (int v = 0; v < VECTORS; ++v) x[v] = __ldcs(mine + v * BLOCK);
#pragma unroll
    for (int v = 0; v < VECTORS; ++v) sum += (x[v].x + x[v].y) + (x[v].z + x[v].w);
  }
  for (unsigned i = start + threadIdx.x; i < n; i += BLOCK) sum += values[i];

  sum = block_sum(sum);
  bool last = false;
  if (threadIdx.x == 0) {
    partial_sums[blockIdx.x] = sum;
    __threadfence();
    last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
    if (last) __threadfence();
  }
  if (!__syncthreads_or(last)) return;

  sum = 0;
  for (unsigned b = threadIdx.x; b < gridDim.x; b += BLOCK) sum += __ldcg(partial_sums + b);
  sum = block_sum(sum);
  if (threadIdx.x == 0) *out = sum;
}
