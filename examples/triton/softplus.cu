// One thread for each element.
__global__ void softplus(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = logf(1 + expf(x[i]));
}
