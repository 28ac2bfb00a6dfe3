// All threads of a warp want the same weight at the same time, so the mask lies in constant memory,
// whose cache serves them with one read.
// MASK_WIDTH: at most 16,384.

__constant__ float weights[MASK_WIDTH];

__global__ void conv1d_constant(const float* signal, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  const int first = i - MASK_WIDTH / 2;
  float sum = 0;
  for (int j = 0; j < MASK_WIDTH; ++j) {
    if (first + j >= 0 && first + j < n) sum += signal[first + j] * weights[j];
  }
  out[i] = sum;
}
