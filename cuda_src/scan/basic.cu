// The textbook scan. Each block scans a section in shared memory with Brent and Kung's two trees.
// The sections' totals are scanned likewise, and then added to the sections that follow them.
// BLOCK: threads, a power of two. Each takes two elements.

constexpr unsigned SECTION = 2 * BLOCK;

// Scans the section at `start`, adding `carry` to each sum, and returns the last one.
__device__ float scan_section(const float* in, float* out, unsigned start, unsigned n,
                              float carry) {
  __shared__ float sums[SECTION];
  for (unsigned t = threadIdx.x; t < SECTION; t += BLOCK)
    sums[t] = start + t < n ? in[start + t] : 0;

  for (unsigned stride = 1; stride < SECTION; stride *= 2) {
    __syncthreads();
    const unsigned i = (threadIdx.x + 1) * 2 * stride - 1;
    if (i < SECTION) sums[i] += sums[i - stride];
  }
  for (unsigned stride = SECTION / 4; stride > 0; stride /= 2) {
    __syncthreads();
    const unsigned i = (threadIdx.x + 1) * 2 * stride - 1;
    if (i + stride < SECTION) sums[i + stride] += sums[i];
  }
  __syncthreads();

  for (unsigned t = threadIdx.x; t < SECTION && start + t < n; t += BLOCK)
    out[start + t] = carry + sums[t];
  return carry + sums[SECTION - 1];
}

__global__ void scan_sections(const float* in, float* out, float* totals, unsigned n) {
  const float total = scan_section(in, out, blockIdx.x * SECTION, n, 0);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

// The top level, which is short, goes section by section.
__global__ void scan_in_one_block(float* values, unsigned n) {
  float carry = 0;
  for (unsigned start = 0; start < n; start += SECTION) {
    carry = scan_section(values, values, start, n, carry);
    __syncthreads();
  }
}

// The first section needs nothing, so block b takes section b + 1.
__global__ void add_earlier_sections(float* values, const float* scanned_totals, unsigned n) {
  const unsigned start = (blockIdx.x + 1) * SECTION;
  for (unsigned t = threadIdx.x; t < SECTION && start + t < n; t += BLOCK)
    values[start + t] += scanned_totals[blockIdx.x];
}
