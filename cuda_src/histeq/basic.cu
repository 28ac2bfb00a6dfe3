// The textbook stages, a thread for each item: count the gray levels with global atomics,
// accumulate the counts, and correct every channel's value.

__global__ void count_grays(const unsigned char* image, unsigned* histogram, unsigned pixels) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pixels) return;
  const unsigned char* rgb = image + 3 * i;
  atomicAdd(&histogram[(21 * rgb[0] + 71 * rgb[1] + 7 * rgb[2] + 50) / 100], 1u);
}

// In pixels, not as a share: 1 − cdf[0] would lose its digits on a nearly black image.
__global__ void accumulate(const unsigned* histogram, unsigned* cdf) {
  unsigned count = 0;
  for (unsigned level = 0; level <= threadIdx.x; ++level) count += histogram[level];
  cdf[threadIdx.x] = count;
}

__global__ void equalise(const unsigned char* image, const unsigned* cdf, unsigned char* out,
                         unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const unsigned not_black = cdf[255] - cdf[0];
  out[i] = not_black > 0 ? 255 * (float(cdf[image[i]] - cdf[0]) / not_black) : 0;
}
