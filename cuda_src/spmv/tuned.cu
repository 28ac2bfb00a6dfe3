// LANES threads share each row.

template <class T>
__device__ T streamed(const T* p) {
  return STREAM ? __ldcs(p) : *p;
}
__device__ float gathered(const float* p) {
#if GATHER == 2 && !defined(__CUDA_ON_CPU__)
  float v;
  asm("ld.global.nc.L1::no_allocate.f32 %0, [%1];" : "=f"(v) : "l"(p));
  return v;
#else
  return GATHER == 1 ? __ldcg(p) : __ldg(p);
#endif
}

__global__ void __launch_bounds__(BLOCK)
    spmv_tuned(const int* __restrict__ row_starts, const int* __restrict__ column_of,
               const float* __restrict__ values, const float* __restrict__ x,
               float* __restrict__ out, int rows) {
  constexpr int ROWS = BLOCK / LANES;
  const int row = blockIdx.x * ROWS + threadIdx.x / LANES, lane = threadIdx.x % LANES;
  const int begin = row_starts[min(row, rows)], end = row_starts[min(row + 1, rows)];
  float sum = 0;
#if STAGED
  __shared__ float products[DEPTH * BLOCK];
  const int first = row_starts[blockIdx.x * ROWS],
            last = row_starts[min(int(blockIdx.x + 1) * ROWS, rows)];
  for (int start = first & ~31; start < last; start += DEPTH * BLOCK) {
    int c[DEPTH];
    float v[DEPTH];
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
      const int e = start + d * BLOCK + threadIdx.x;
      c[d] = e < last ? streamed(column_of + e) : 0;
      v[d] = e < last ? streamed(values + e) : 0;
    }
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) v[d] *= gathered(x + c[d]);
    __syncthreads();
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) products[d * BLOCK + threadIdx.x] = v[d];
    __syncthreads();
    for (int e = max(begin - start, 0) + lane; e < min(end - start, DEPTH * BLOCK); e += LANES)
      sum += products[e];
  }
#else
  for (int start = begin + lane; start < end; start += DEPTH * LANES) {
    int c[DEPTH];
    float v[DEPTH], g[DEPTH];
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
      const int e = start + d * LANES;
      c[d] = e < end ? streamed(column_of + e) : -1;
      v[d] = e < end ? streamed(values + e) : 0;
    }
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) g[d] = c[d] >= 0 ? gathered(x + c[d]) : 0;
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) sum += v[d] * g[d];
  }
#endif
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    sum += __shfl_xor_sync(~0u, sum, distance);
  if (lane == 0 && row < rows) out[row] = sum;
}
