// A single pass with Merrill and Garland's decoupled look-back. A block holds its tile in
// registers, publishes the tile's sum, and adds up earlier blocks' notices until it meets one that
// covers all before it. Warps scan by shuffles in the order in which they load, so no element goes
// through shared memory.
// BLOCK: threads, in whole warps. VECTORS: float4s that each of them holds. RESIDENT_BLOCKS: on a
// multiprocessor. SPACING: words between notices, which slow each other down in one line of L2.

constexpr int WARPS = BLOCK / 32;

// A notice is one word, so that its kind and its sum are seen together without a fence.
enum Kind : unsigned { PENDING, OWN_SUM, RUNNING_SUM };
using Notices = volatile unsigned long long*;

__device__ void publish(Notices notices, Kind kind, float sum) {
  notices[blockIdx.x * SPACING] = (unsigned long long)kind << 32 | __float_as_uint(sum);
}

__device__ float warp_scan(float sum, int lane) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const float earlier = __shfl_up_sync(~0u, sum, distance);
    if (lane >= distance) sum += earlier;
  }
  return sum;
}

// The sum of all earlier tiles. Blocks start in order, so those that a warp waits for are running.
__device__ float look_back(Notices notices, int lane) {
  float sum = 0;
  for (int tile = int(blockIdx.x) - 1 - lane;; tile -= 32) {
    unsigned long long notice = (unsigned long long)RUNNING_SUM << 32;
    do {
      if (tile >= 0) notice = notices[tile * SPACING];
    } while (__any_sync(~0u, notice >> 32 == PENDING));
    const unsigned complete = __ballot_sync(~0u, notice >> 32 == RUNNING_SUM);
    if (!complete || lane < __ffs(complete)) sum += __uint_as_float(unsigned(notice));
    if (complete) return __shfl_sync(~0u, warp_scan(sum, lane), 31);
  }
}

// The sum of everything before this warp's elements.
__device__ float sum_before_warp(float warp_total, Notices notices, int warp, int lane) {
  __shared__ float sums[WARPS + 1];
  if (lane == 0) sums[warp + 1] = warp_total;
  __syncthreads();
  if (warp == 0) {
    const float within = warp_scan(lane < WARPS ? sums[lane + 1] : 0, lane);
    if (lane == 31) publish(notices, OWN_SUM, within);
    const float before = look_back(notices, lane);
    if (lane == 31) publish(notices, RUNNING_SUM, before + within);
    if (lane < WARPS) sums[lane + 1] = before + within;
    if (lane == 0) sums[0] = before;
  }
  __syncthreads();
  return sums[warp];
}

template <bool WHOLE>
__device__ void scan_tile(const float* __restrict__ values, float* __restrict__ out,
                          Notices notices, unsigned n) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const unsigned first = (blockIdx.x * WARPS + warp) * VECTORS * 128 + 4 * lane;
  values += first, out += first;
  const int left = n - first;

  float4 x[VECTORS];
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    const auto at = [&](int i) { return 128 * v + i < left ? values[128 * v + i] : 0; };
    x[v] = WHOLE ? reinterpret_cast<const float4*>(values)[32 * v]
                 : make_float4(at(0), at(1), at(2), at(3));
  }

  float total = 0;
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    x[v].y += x[v].x, x[v].z += x[v].y, x[v].w += x[v].z;
    const float through = warp_scan(x[v].w, lane), previous = __shfl_up_sync(~0u, through, 1);
    const float before = lane > 0 ? total + previous : total;
    x[v].x += before, x[v].y += before, x[v].z += before, x[v].w += before;
    total += __shfl_sync(~0u, through, 31);
  }

  const float before = sum_before_warp(total, notices, warp, lane);
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    const float sums[] = {before + x[v].x, before + x[v].y, before + x[v].z, before + x[v].w};
    if (WHOLE) {
      reinterpret_cast<float4*>(out)[32 * v] = make_float4(sums[0], sums[1], sums[2], sums[3]);
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (128 * v + i < left) out[128 * v + i] = sums[i];
      }
    }
  }
}

__global__ void __launch_bounds__(BLOCK, RESIDENT_BLOCKS)
    scan_tuned(const float* values, float* out, unsigned long long* notices, unsigned n) {
  if ((blockIdx.x + 1) * 4 * VECTORS * BLOCK <= n) {
    scan_tile<true>(values, out, notices, n);
  } else {
    scan_tile<false>(values, out, notices, n);
  }
}
