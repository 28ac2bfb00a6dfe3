// Each thread sums a strip of adjacent outputs from a window of samples in registers. Sliding it by
// four weights costs two 16-byte reads of shared memory, and feeds 4 × STRIP multiply-adds.
// The window is a ring, which is back in place after a round of STRIP + 4 weights.
// STRIP: outputs of a thread. WARPS: of a block. SLICES: 1, or WARPS if the warps share their
// outputs and divide the mask. ROUNDS: of a warp, between two stagings. MASK_WIDTH: odd or even.

#include <cuda_pipeline.h>

constexpr int THREADS = 32 * WARPS;
constexpr int TILE = THREADS / SLICES * STRIP;
constexpr int RING = STRIP + 4;
constexpr int ALL_ROUNDS = MASK_WIDTH / RING;
constexpr int TAIL = MASK_WIDTH % RING;
constexpr int PASS_ROUNDS = ALL_ROUNDS < SLICES * ROUNDS ? ALL_ROUNDS + 1 : SLICES * ROUNDS;
constexpr int SPAN = PASS_ROUNDS * RING;
constexpr int STAGED = TILE + 2 * SPAN > SLICES* TILE ? TILE + 2 * SPAN : SLICES * TILE;

__device__ __forceinline__ void read4(float* to, const float* from) {
  const float4 four = *reinterpret_cast<const float4*>(from);
  to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
}

// Even and odd weights have sums of their own, so that a sum always meets samples from one register
// bank, and can lie in the other.
// Applies COUNT weights. The ring holds samples[0] to samples[STRIP - 1] on entry.
template <int COUNT>
__device__ __forceinline__ void slide(float (&sums)[2][STRIP], float (&ring)[RING],
                                      const float* samples, const float* weights) {
#pragma unroll
  for (int j = 0; j < COUNT; j += 4) {
    float weight[4];
    read4(weight, weights + j);
    read4(ring + (j + STRIP) % RING, samples + j + STRIP);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
#pragma unroll
      for (int i = 0; i < STRIP; ++i) {
        if (j + k < COUNT) sums[k % 2][i] += ring[(j + k + i) % RING] * weight[k];
      }
    }
  }
}

// Starts to copy source[first] onwards, with zeros outside its `length`.
template <int COUNT>
__device__ __forceinline__ void stage(float* staged, const float* source, int first, int length) {
  if (first >= 0 && first + COUNT <= length) {
#pragma unroll
    for (int at = 0; at < COUNT; at += THREADS) {
      if (at + THREADS <= COUNT || at + threadIdx.x < COUNT) {
        __pipeline_memcpy_async(staged + threadIdx.x + at, source + first + threadIdx.x + at, 4);
      }
    }
    return;
  }
  for (int at = threadIdx.x; at < COUNT; at += THREADS) {
    if (first + at >= 0 && first + at < length) {
      __pipeline_memcpy_async(staged + at, source + first + at, 4);
    } else {
      staged[at] = 0;
    }
  }
}

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    conv1d_tuned(const float* __restrict__ signal, const float* __restrict__ mask,
                 float* __restrict__ out, int n) {
  __shared__ __align__(16) float staged[STAGED];
  float* const weights = staged + TILE + SPAN;
  const int left = blockIdx.x * TILE;
  const int slice = threadIdx.x / (THREADS / SLICES);
  const float* const samples = staged + threadIdx.x % (THREADS / SLICES) * STRIP;

  float sums[2][STRIP] = {}, ring[RING];
#pragma unroll 1
  for (int done = 0; done < MASK_WIDTH; done += SPAN) {
    stage<TILE + SPAN>(staged, signal, left - MASK_WIDTH / 2 + done, n);
    stage<SPAN>(weights, mask, done, MASK_WIDTH);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    const int rounds = min(PASS_ROUNDS, ALL_ROUNDS - done / RING);
    const int end = rounds * (slice + 1) / SLICES * RING;
    int j = rounds * slice / SLICES * RING;
#pragma unroll
    for (int i = 0; i < STRIP; i += 4) read4(ring + i, samples + j + i);
#pragma unroll 1
    for (; j < end; j += RING) slide<RING>(sums, ring, samples + j, weights + j);
    if (rounds < PASS_ROUNDS && slice == SLICES - 1) {
      slide<TAIL>(sums, ring, samples + j, weights + j);
    }
    __syncthreads();
  }

  // The way through shared memory adds up the slices, and lets neighbours store neighbours.
  const auto sum = [&](int i) { return sums[0][i] + sums[1][i]; };
#pragma unroll
  for (int i = 0; i < STRIP; i += 4) {
    *reinterpret_cast<float4*>(staged + threadIdx.x * STRIP + i) =
        make_float4(sum(i), sum(i + 1), sum(i + 2), sum(i + 3));
  }
  __syncthreads();
  for (int at = threadIdx.x; at < min(TILE, n - left); at += THREADS) {
    float total = staged[at];
#pragma unroll
    for (int other = 1; other < SLICES; ++other) total += staged[other * TILE + at];
    out[left + at] = total;
  }
}
