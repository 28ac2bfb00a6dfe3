// The textbook kernel: each thread sums the sines of one element.

__global__ void sinsum_basic(const float* a, const float* b, float* out, size_t n, int terms) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= n) return;

  const float product = a[i] * b[i];
  float sum = 0;
  for (int j = 0; j < terms; ++j) sum += sinf(j + product);
  out[i] = sum;
}
