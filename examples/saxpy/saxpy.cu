// One thread for each element.
// BLOCK: threads in a block.
__global__ void saxpy(int n, float alpha, const float* x, float* y) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) y[i] = alpha * x[i] + y[i];
}
