// A block's radix-2 FFT of SIZE × SIZE points in shared memory, by THREADS threads.
// `forward` leaves the frequencies in bit-reversed order and `inverse` takes them so. A pointwise
// product does not mind, so nothing is ever reordered.
#pragma once

constexpr int POINTS = SIZE * SIZE;

__device__ __forceinline__ float2 times(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

__device__ __forceinline__ void make_roots(float2* roots) {
  if (threadIdx.x < SIZE / 2) {
    sincospif(-2.0f * threadIdx.x / SIZE, &roots[threadIdx.x].y, &roots[threadIdx.x].x);
  }
}

// Combines the points that lie `gap` apart: rows for a gap of SIZE or more, else columns.
template <bool FORWARD>
__device__ __forceinline__ void butterflies(float2* points, const float2* roots, unsigned gap) {
  __syncthreads();
  for (unsigned pair = threadIdx.x; pair < POINTS / 2; pair += THREADS) {
    const unsigned offset = pair % gap, low = 2 * pair - offset, high = low + gap;
    const unsigned unit = gap >= SIZE ? SIZE : 1;
    const float2 root = roots[offset / unit * (SIZE / 2 * unit / gap)];
    const float2 a = points[low],
                 b = FORWARD ? points[high] : times(points[high], {root.x, -root.y});
    const float2 difference = {a.x - b.x, a.y - b.y};
    points[low] = {a.x + b.x, a.y + b.y};
    points[high] = FORWARD ? times(difference, root) : difference;
  }
}

__device__ __forceinline__ void forward(float2* points, const float2* roots) {
#pragma unroll
  for (int gap = POINTS / 2; gap >= 1; gap /= 2) butterflies<true>(points, roots, gap);
  __syncthreads();
}

// The result is POINTS times too large.
__device__ __forceinline__ void inverse(float2* points, const float2* roots) {
#pragma unroll
  for (int gap = 1; gap < POINTS; gap *= 2) butterflies<false>(points, roots, gap);
  __syncthreads();
}
