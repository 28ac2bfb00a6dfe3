// The simplest correct sum: each thread adds its element to the total, and so all wait in one line.

__global__ void reduce_basic(const float* values, float* out, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(out, values[i]);
}
