// Two passes, both of 16-byte accesses. In the first, each lane counts into a histogram in its own
// bank of shared memory, so no image can make lanes collide. In the second, each block turns the
// counts into a table of levels and applies it from the end of the image, which is still in L2.
// COUNT_BLOCK, BLOCK: each pass's threads. COPIES: histograms in a block. VECTORS: 16-byte loads
// that a thread of the second pass has in flight.

// Of the pixel in a word's three low bytes.
__device__ unsigned gray(unsigned rgb) { return __dp4a(rgb, 21u | 71u << 8 | 7u << 16, 50u) / 100; }

__global__ void __launch_bounds__(COUNT_BLOCK)
    count_grays(const unsigned char* __restrict__ image, unsigned* histogram, unsigned pixels) {
  __shared__ unsigned counts[256][COPIES];
  for (int i = threadIdx.x; i < 256 * COPIES; i += COUNT_BLOCK) counts[i / COPIES][i % COPIES] = 0;
  __syncthreads();

  const auto count = [&](unsigned rgb) { atomicAdd(&counts[gray(rgb)][threadIdx.x % COPIES], 1u); };
  const auto count_four = [&](unsigned a, unsigned b, unsigned c) {
    count(a), count(__funnelshift_r(a, b, 24)), count(__funnelshift_r(b, c, 16)), count(c >> 8);
  };
  const unsigned thread = blockIdx.x * COUNT_BLOCK + threadIdx.x, threads = gridDim.x * COUNT_BLOCK;
  for (unsigned group = thread; group < pixels / 16; group += threads) {
    const uint4* words = reinterpret_cast<const uint4*>(image) + 3 * group;
    const uint4 a = words[0], b = words[1], c = words[2];
    count_four(a.x, a.y, a.z), count_four(a.w, b.x, b.y);
    count_four(b.z, b.w, c.x), count_four(c.y, c.z, c.w);
  }
  for (unsigned i = pixels / 16 * 16 + thread; i < pixels; i += threads) {
    count(image[3 * i] | image[3 * i + 1] << 8 | image[3 * i + 2] << 16);
  }
  __syncthreads();

  for (int level = threadIdx.x; level < 256; level += COUNT_BLOCK) {
    unsigned sum = 0;
#pragma unroll
    for (int copy = 0; copy < COPIES; ++copy) sum += counts[level][(copy + level) % COPIES];
    if (sum > 0) atomicAdd(&histogram[level], sum);
  }
}

// One warp's work: each lane takes eight levels.
__device__ void make_table(const unsigned* histogram, unsigned pixels, unsigned char* table) {
  const int lane = threadIdx.x;
  unsigned counts[8], own = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) counts[i] = own += histogram[8 * lane + i];
  unsigned through = own;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const unsigned earlier = __shfl_up_sync(~0u, through, distance);
    if (lane >= distance) through += earlier;
  }
  const unsigned black = histogram[0], not_black = max(pixels - black, 1u);
#pragma unroll
  for (int i = 0; i < 8; ++i)
    table[8 * lane + i] = 255 * (float(through - own + counts[i] - black) / not_black);
}

__global__ void __launch_bounds__(BLOCK)
    equalise(const unsigned char* __restrict__ image, const unsigned* __restrict__ histogram,
             unsigned char* __restrict__ out, unsigned pixels) {
  __shared__ unsigned char table[256];
  if (threadIdx.x < 32) make_table(histogram, pixels, table);
  __syncthreads();

  const auto correct = [&](unsigned word) -> unsigned {
    return table[word & 255] | table[word >> 8 & 255] << 8 | table[word >> 16 & 255] << 16 |
           unsigned(table[word >> 24]) << 24;
  };
  constexpr int TILE = VECTORS * BLOCK;
  const int tiles = 3 * pixels / 16 / TILE;
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int first = (tiles - 1 - tile) * TILE + threadIdx.x;
    uint4 x[VECTORS];
#pragma unroll
    for (int v = 0; v < VECTORS; ++v) {
      x[v] = reinterpret_cast<const uint4*>(image)[first + v * BLOCK];
    }
#pragma unroll
    for (int v = 0; v < VECTORS; ++v) {
      const uint4 y =
          make_uint4(correct(x[v].x), correct(x[v].y), correct(x[v].z), correct(x[v].w));
      __stcs(reinterpret_cast<uint4*>(out) + first + v * BLOCK, y);
    }
  }
  const unsigned thread = blockIdx.x * BLOCK + threadIdx.x, threads = gridDim.x * BLOCK;
  for (unsigned i = 16 * TILE * tiles + thread; i < 3 * pixels; i += threads)
    out[i] = table[image[i]];
}
