// The textbook kernel: each thread adds one pair of elements.

__global__ void vecadd_basic(const float* a, const float* b, float* out, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a[i] + b[i];
}
