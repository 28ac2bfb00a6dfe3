// Ways to compute out = 2 * x, most of them broken on purpose.
#include <assert.h>

__device__ int position() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void right(int n, const float* x, float* out) {
  const int i = position();
  if (i < n) out[i] = 2 * x[i];
}

__global__ void no_tail_guard(int n, const float* x, float* out) {
  out[position()] = 2 * x[position()];
}

__global__ void before_start(int n, const float* x, float* out) {
  const int i = position();
  if (i < n) out[i] = 2 * x[i];
  if (i == 0) out[i - 1] = 0;
}

__global__ void last_unwritten(int n, const float* x, float* out) {
  const int i = position();
  if (i < n - 1) out[i] = 2 * x[i];
}

__global__ void accumulates(int n, const float* x, float* out) {
  const int i = position();
  if (i < n) out[i] += 2 * x[i];
}

__global__ void makes_nan(int n, const float* x, float* out) {
  const int i = position();
  if (i < n) out[i] = i == 7 ? sqrtf(-1 - fabsf(x[i])) : 2 * x[i];
}

__global__ void makes_infinity(int n, const float* x, float* out) {
  const int i = position();
  if (i < n) out[i] = i == 7 ? 1 / (x[i] - x[i]) : 2 * x[i];
}

__global__ void changes_input(int n, float* x, float* out) {
  const int i = position();
  if (i < n) out[i] = 2 * x[i];
  if (i == 5) x[i] = 0;
}

// Each thread takes its value from a thread of another warp.
template <bool BARRIER>
__global__ void exchange(int n, const float* x, float* out) {
  __shared__ float tile[256];
  const int i = position(), mirror = 255 - threadIdx.x;
  const int source = blockIdx.x * 256 + mirror;
  tile[mirror] = source < n ? x[source] : 0;
  if (BARRIER) __syncthreads();
  if (i < n) out[i] = 2 * tile[threadIdx.x];
}

__device__ unsigned visits;

__global__ void right_once(int n, const float* x, float* out) {
  const int i = position();
  if (i < n && atomicAdd(&visits, 1u) < n) out[i] = 2 * x[i];
}

__global__ void slightly_off(int n, const float* x, float* out) {
  const int i = position();
  if (i < n) out[i] = 2.01f * x[i];
}

__global__ void wild_write(int n, const float* x, float* out) { out[(1ll << 40) + position()] = 0; }

__global__ void asserts(int n, const float* x, float* out) { assert(position() != 3); }

// Ends by itself after some seconds, so that a shared GPU is never left spinning.
__global__ void hangs(int n, const float* x, float* out) {
  const long long start = clock64();
  while (position() == 0 && clock64() - start < 30000000000ll) {
  }
}

__global__ void takes_doubles(int n, const double* x, float* out) {}

// The answer is right: only a sanitizer sees the fault.
__global__ void reads_past_end(int n, const float* x, float* out) {
  const int i = position();
  const float ignored = static_cast<const volatile float*>(x)[i];
  if (i < n) out[i] = 2 * ignored;
}

// The barrier at the end of the loop is missing.
__global__ void no_second_barrier(int n, const float* x, float* out) {
  __shared__ float tile[256];
  float sum = 0;
  for (int round = 0; round < 2; round++) {
    const int source = blockIdx.x * 256 + 255 - threadIdx.x;
    tile[255 - threadIdx.x] = source < n ? (1 + 2 * round) * x[source] : 0;
    __syncthreads();
    sum = tile[threadIdx.x] - sum;
  }
  if (position() < n) out[position()] = sum;
}
