// Each block stages its tile of the signal, the halo and the mask in shared memory, so that the
// inner loop has no bounds to check and reads no global memory. A long mask is taken in passes.
// TILE: outputs of a block. MASK_WIDTH: odd or even. SPAN: weights in a pass.

__global__ void conv1d_tiled(const float* signal, const float* mask, float* out, int n) {
  __shared__ float samples[TILE + SPAN - 1];
  __shared__ float weights[SPAN];
  const int left = blockIdx.x * TILE;

  float sum = 0;
  for (int done = 0; done < MASK_WIDTH; done += SPAN) {
    const int span = min(SPAN, MASK_WIDTH - done);
    if (done > 0) __syncthreads();
    for (int at = threadIdx.x; at < TILE + span - 1; at += TILE) {
      const int i = left - MASK_WIDTH / 2 + done + at;
      samples[at] = i >= 0 && i < n ? signal[i] : 0;
    }
    for (int j = threadIdx.x; j < span; j += TILE) weights[j] = mask[done + j];
    __syncthreads();
    for (int j = 0; j < span; ++j) sum += samples[threadIdx.x + j] * weights[j];
  }
  if (left + threadIdx.x < n) out[left + threadIdx.x] = sum;
}
