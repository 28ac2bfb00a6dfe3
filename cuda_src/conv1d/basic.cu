// The textbook kernel: each thread computes one output, and reads every sample and weight that it
// needs from global memory.

__global__ void conv1d_basic(const float* signal, const float* mask, float* out, int n,
                             int mask_width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  const int first = i - mask_width / 2;
  float sum = 0;
  for (int j = 0; j < mask_width; ++j) {
    if (first + j >= 0 && first + j < n) sum += signal[first + j] * mask[j];
  }
  out[i] = sum;
}
