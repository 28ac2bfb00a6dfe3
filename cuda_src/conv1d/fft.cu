// Overlap-save: a block transforms a stretch of the signal, multiplies it by the mask's spectrum
// and transforms it back, all in shared memory, and keeps the outputs that did not wrap round. The
// mask is real, so the real and imaginary parts carry two stretches at once. A mask that is too
// long for one transform is applied in parts of `span` weights. LOG_POINTS: log2 of a transform's
// length. THREADS: of a block.

#include "fourier.cuh"

constexpr int RUNS = POINTS / 16;

__device__ __forceinline__ void finish_forward(float2 (&points)[16], Staged staged, int run) {
#pragma unroll
  for (int i = 0; i < 16; ++i) points[i] = staged(16 * run, i);
  butterflies<4, false>(points);
}

// One block for each part. Conjugating turns the convolution into a correlation.
__global__ void __launch_bounds__(THREADS)
    mask_spectra(const float* __restrict__ mask, float2* __restrict__ spectra, int mask_width,
                 int span) {
  extern __shared__ float2 memory[];
  const Staged staged{memory};
  const float* part = mask + blockIdx.x * span;
  const int length = min(span, mask_width - int(blockIdx.x) * span);
  const auto read = [=](int first, int step) {
    return make_float2(first + step < length ? part[first + step] * (1.0f / POINTS) : 0, 0);
  };

  start_forward(read, staged);
  for (int run = threadIdx.x; run < RUNS; run += THREADS) {
    float2 points[16];
    finish_forward(points, staged, run);
#pragma unroll
    for (int i = 0; i < 16; ++i)
      spectra[blockIdx.x * POINTS + i * RUNS + run] = conjugate(points[i]);
  }
}

__device__ __forceinline__ void multiply(Staged staged, const float2* spectrum) {
  for (int run = threadIdx.x; run < RUNS; run += THREADS) {
    float2 points[16];
    finish_forward(points, staged, run);
#pragma unroll
    for (int i = 0; i < 16; ++i) points[i] = times(points[i], spectrum[i * RUNS + run]);
    butterflies<4, true>(points);
#pragma unroll
    for (int i = 0; i < 16; ++i) staged(16 * run, i, points[i]);
  }
  __syncthreads();
}

__global__ void __launch_bounds__(THREADS)
    conv1d_fft(const float* __restrict__ signal, const float2* __restrict__ spectra,
               float* __restrict__ out, int n, int mask_width, int span) {
  extern __shared__ float2 memory[];
  const Staged staged{memory};
  const int kept = POINTS - span + 1, left = blockIdx.x * 2 * kept;

  for (int done = 0; done < mask_width; done += span, spectra += POINTS) {
    const auto sample = [=](int i) { return i >= 0 && i < n ? signal[i] : 0; };
    const auto read = [=](int first, int step) {
      const int i = left - mask_width / 2 + done + first + step;
      return make_float2(sample(i), sample(i + kept));
    };
    const auto write = [=](int first, int step, float2 sums) {
      const int i = left + first + step;
      if (first + step >= kept) return;
      if (i < n) out[i] = done ? out[i] + sums.x : sums.x;
      if (i + kept < n) out[i + kept] = done ? out[i + kept] + sums.y : sums.y;
    };
    start_forward(read, staged);
    multiply(staged, spectra);
    finish_inverse(staged, write);
  }
}
