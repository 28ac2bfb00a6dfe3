// A block takes consecutive rows, and goes through their entries as one stretch, so loads are
// coalesced and all threads work however uneven the rows. The products wait in shared memory, where
// a few lanes add up each row's.
// BLOCK: threads. LANES: of them for each row. DEPTH: entries that a thread has in flight.

__global__ void __launch_bounds__(BLOCK)
    spmv_staged(const int* __restrict__ row_starts, const int* __restrict__ column_of,
                const float* __restrict__ values, const float* __restrict__ x,
                float* __restrict__ out, int rows) {
  constexpr int ROWS = BLOCK / LANES, STAGE = DEPTH * BLOCK;
  __shared__ float products[STAGE];
  const int top = blockIdx.x * ROWS, row = top + threadIdx.x / LANES, lane = threadIdx.x % LANES;
  const int begin = row_starts[min(row, rows)], end = row_starts[min(row + 1, rows)];
  const int block_end = row_starts[min(top + ROWS, rows)];

  float sum = 0;
  for (int start = row_starts[top] / 32 * 32; start < block_end; start += STAGE) {
    int column[DEPTH];
    float term[DEPTH];
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
      const int e = start + d * BLOCK + threadIdx.x;
      column[d] = e < block_end ? __ldcs(column_of + e) : 0;
      term[d] = e < block_end ? __ldcs(values + e) : 0;
    }
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) term[d] *= __ldg(x + column[d]);
    __syncthreads();
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) products[d * BLOCK + threadIdx.x] = term[d];
    __syncthreads();
    for (int e = max(begin - start, 0) + lane; e < min(end - start, STAGE); e += LANES)
      sum += products[e];
  }
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    sum += __shfl_xor_sync(~0u, sum, distance);
  if (lane == 0 && row < rows) out[row] = sum;
}
