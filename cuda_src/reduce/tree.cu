// Each block sums 2 · BLOCK elements in shared memory, folding the upper half onto the lower so
// that the threads still at work fill whole warps. One atomic addition a block remains.
// BLOCK: threads, a power of two.

__global__ void reduce_tree(const float* values, float* out, unsigned n) {
  __shared__ float sums[BLOCK];
  const unsigned t = threadIdx.x, i = blockIdx.x * 2 * BLOCK + t;
  sums[t] = (i < n ? values[i] : 0) + (i + BLOCK < n ? values[i + BLOCK] : 0);
  for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) sums[t] += sums[t + half];
  }
  if (t == 0) atomicAdd(out, sums[0]);
}
