// Sums by warp shuffles, then across a block's warps through shared memory.

__device__ int warp_sum(int value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
  return value;
}

// Only thread 0 returns the sum of the block's share.
__device__ int block_sum(const int* values, int n) {
  __shared__ int warps[32];
  int sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += values[i];
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  return warp_sum(threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : 0);
}

__global__ void block_sums(const int* values, int n, int* sums) {
  const int sum = block_sum(values, n);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void atomic_sum(const int* values, int n, int* total) {
  const int sum = block_sum(values, n);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}
