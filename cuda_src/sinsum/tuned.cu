// Most of sinf's work is to reduce its angle. Here both parts of j + a·b are reduced beforehand,
// the first while compiling and the second once for all terms, and the hardware's sine is accurate
// on their sum. That unit serves only one lane in eight, so a polynomial takes some of the terms.
// TILE: threads of a block. STRIP: outputs of a thread. TERMS: the problem's.
// PERIOD: one term in this many takes the polynomial; 0 for none.

constexpr double PI = 3.14159265358979323846;
constexpr int UNROLLED = 128;  // terms whose angles are constants in the code

// Times x this is sin x within 1e-6, for |x| up to π: a least-squares fit at Chebyshev nodes.
__device__ __forceinline__ float polynomial_factor(float x) {
  const float square = x * x;
  float factor = -2.03621630e-08f;
  factor = factor * square + 2.69971262e-06f;
  factor = factor * square - 1.98086315e-04f;
  factor = factor * square + 8.33240292e-03f;
  factor = factor * square - 1.66665526e-01f;
  return factor * square + 9.99999600e-01f;
}

// Adds sin(j + angle) for j below COUNT.
template <int COUNT>
__device__ __forceinline__ float sum_of_sines(double angle) {
  // Each half turn that the reduction takes away changes the sine's sign.
  const double half_turns = rint(angle * (1 / PI));
  const float rest = angle - PI * half_turns;
  float sum = 0;
#pragma unroll
  for (int j = 0; j < COUNT; ++j) {
    const int turns = (226 * j + 355) / 710;  // j / π, rounded, in a form that the compiler folds
    const float x = float(j - PI * turns) + rest;
    if (PERIOD > 0 && (j + 1) % max(PERIOD, 1) == 0) {
      sum += (turns % 2 ? -x : x) * polynomial_factor(x);
    } else {
      sum += turns % 2 ? -__sinf(x) : __sinf(x);
    }
  }
  return half_turns == 2 * rint(half_turns / 2) ? sum : -sum;
}

__global__ void __launch_bounds__(TILE < 1024 ? TILE : 1024)
    sinsum_tuned(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ out,
                 size_t n) {
  const size_t first = size_t(blockIdx.x) * TILE * STRIP + threadIdx.x;
  float products[STRIP];
#pragma unroll
  for (int s = 0; s < STRIP; ++s) {
    const size_t i = first + s * TILE;
    products[s] = i < n ? a[i] * b[i] : 0;
  }
#pragma unroll
  for (int s = 0; s < STRIP; ++s) {
    const double angle = products[s];
    float sum = sum_of_sines<TERMS % UNROLLED>(angle);
#pragma unroll 1
    for (int j = TERMS % UNROLLED; j < TERMS; j += UNROLLED)
      sum += sum_of_sines<UNROLLED>(j + angle);
    if (first + s * TILE < n) out[first + s * TILE] = sum;
  }
}
