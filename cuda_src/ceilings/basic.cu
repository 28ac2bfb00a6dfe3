// Two kernels that each meet one limit of the device and no other: a copy, for the bandwidth of
// memory, and chains of fused multiply-adds in registers, for the rate of arithmetic.
// REAL: float or double.

// Independent chains hide the latency of each link.
constexpr int CHAINS = 8;

__global__ void ceilings_copy(const float4* __restrict__ x, float4* __restrict__ out, int quads) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < quads) out[i] = x[i];
}

// The factor and the term are arguments, so that the compiler cannot shorten a chain.
__global__ void ceilings_chains(const REAL* __restrict__ x, REAL* __restrict__ out, int n,
                                int links, REAL factor, REAL term) {
  const int first = blockIdx.x * blockDim.x * CHAINS + threadIdx.x;
  REAL values[CHAINS];
#pragma unroll
  for (int chain = 0; chain < CHAINS; ++chain) {
    const int i = first + chain * blockDim.x;
    values[chain] = i < n ? x[i] : 0;
  }
#pragma unroll 64
  for (int link = 0; link < links; ++link) {
#pragma unroll
    for (int chain = 0; chain < CHAINS; ++chain) values[chain] = values[chain] * factor + term;
  }
#pragma unroll
  for (int chain = 0; chain < CHAINS; ++chain) {
    const int i = first + chain * blockDim.x;
    if (i < n) out[i] = values[chain];
  }
}
