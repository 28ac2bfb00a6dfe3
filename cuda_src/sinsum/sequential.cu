// The loop that a GPU is compared with: launched as one thread on the cpu device, it is ordinary
// compiled code on one core.

__global__ void sinsum_sequential(const float* a, const float* b, float* out, size_t n, int terms) {
  for (size_t i = 0; i < n; ++i) {
    const float product = a[i] * b[i];
    float sum = 0;
    for (int j = 0; j < terms; ++j) sum += sinf(j + product);
    out[i] = sum;
  }
}
