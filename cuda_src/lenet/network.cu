// The layers of the network other than its convolutions.

// Unlike fmaxf, this keeps NaN, so an output that a convolution never wrote reaches the scores.
__device__ __forceinline__ float larger(float a, float b) { return a > b || a != a ? a : b; }

// Bias, ReLU and max-pooling of SIZE × SIZE planes. The first two keep the order of values, so they
// are applied once to a window's maximum. Windows that cross the edge are cut short.
template <int CHANNELS, int SIZE, int WINDOW>
__global__ void relu_pool(const float* __restrict__ in, const float* __restrict__ biases,
                          float* __restrict__ out, int batch) {
  static_assert(SIZE % 2 == 0 && WINDOW % 2 == 0, "pixels are loaded in pairs");
  constexpr int POOLED = (SIZE + WINDOW - 1) / WINDOW;
  const size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x, plane = at / (POOLED * POOLED);
  if (plane >= size_t(batch) * CHANNELS) return;
  const int pixel = at % (POOLED * POOLED);
  const int top = pixel / POOLED * WINDOW, left = pixel % POOLED * WINDOW;

  float most = -INFINITY;
#pragma unroll
  for (int i = 0; i < WINDOW; ++i) {
#pragma unroll
    for (int j = 0; j < WINDOW; j += 2) {
      const int y = min(top + i, SIZE - 1), x = min(left + j, SIZE - 2);
      const float2 pair = *reinterpret_cast<const float2*>(in + (plane * SIZE + y) * SIZE + x);
      most = larger(most, larger(pair.x, pair.y));
    }
  }
  out[at] = larger(most + biases[plane % CHANNELS], 0);
}

// A tiled product for 32 images in a block of 32 × 8 threads. A thread sums one output of four.
template <int INPUTS, int OUTPUTS, bool RELU>
__global__ void dense(const float* __restrict__ in, const float* __restrict__ weights,
                      const float* __restrict__ biases, float* __restrict__ out, int batch) {
  static_assert(OUTPUTS <= 32, "a lane has one output");
  __shared__ float inputs[32][32], rows[32][33];  // the odd pitch spreads a column over the banks
  const size_t first = size_t(blockIdx.x) * 32;
  const int lane = threadIdx.x, warp = threadIdx.y;

  float sums[4] = {};
  for (int start = 0; start < INPUTS; start += 32) {
    const int term = start + lane;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int row = warp + 8 * k;
      inputs[row][lane] =
          first + row < batch && term < INPUTS ? in[(first + row) * INPUTS + term] : 0;
      rows[row][lane] = row < OUTPUTS && term < INPUTS ? weights[row * INPUTS + term] : 0;
    }
    __syncthreads();
    for (int i = 0; i < 32; ++i) {
      for (int k = 0; k < 4; ++k) sums[k] += inputs[warp + 8 * k][i] * rows[lane][i];
    }
    __syncthreads();
  }
  for (int k = 0; k < 4; ++k) {
    const size_t b = first + warp + 8 * k;
    if (b >= batch || lane >= OUTPUTS) return;
    const float sum = sums[k] + biases[lane];
    out[b * OUTPUTS + lane] = RELU ? larger(sum, 0) : sum;
  }
}

template <int CLASSES>
__global__ void argmax(const float* __restrict__ scores, int* __restrict__ predictions, int batch) {
  const size_t b = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (b >= batch) return;
  int best = 0;
  for (int k = 1; k < CLASSES; ++k) {
    if (scores[b * CLASSES + k] > scores[b * CLASSES + best]) best = k;
  }
  predictions[b] = best;
}
