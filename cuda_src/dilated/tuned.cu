// Outputs that lie a dilation apart in a column share their pixels, so a block takes only such
// rows, and a thread sums a strip of them from one column of pixels in registers.
// Adding 2³¹ to a wrapped product, which the multiplier does for free, makes it unsigned. Two of
// those join a 64-bit sum in two instructions, and the sum starts below zero by what they add.
// STRIP: outputs of a thread, a multiple of 4. TILE_COLUMNS × TILE_STRIPS: threads of a block.
// PART_ROWS × PART_COLUMNS: weights that a block applies. IN_PARTS: whether the mask has more, so
// that blocks add to `out`. UNROLL: columns of the mask. DILATION: the problem's.

constexpr int THREADS = TILE_COLUMNS * TILE_STRIPS;
constexpr int WIDTH = TILE_COLUMNS + DILATION * (PART_COLUMNS - 1);
// A quad is four pixels of a column, which one instruction reads from shared memory.
constexpr int THREAD_QUADS = (STRIP + PART_ROWS - 1 + 3) / 4;
constexpr int QUADS = (TILE_STRIPS - 1) * STRIP / 4 + THREAD_QUADS;
constexpr int WEIGHT_PITCH = (PART_ROWS + 3) / 4 * 4;
constexpr unsigned BIAS = 1u << 31;

// Copies every DILATION-th row from (top, left) on, round the edges.
__device__ __forceinline__ void stage(uint4* quads, const int* image, unsigned rows,
                                      unsigned columns, unsigned top, unsigned left,
                                      unsigned thread) {
  if (top + DILATION * (4 * QUADS - 1) >= rows) {
#pragma unroll 4
    for (unsigned at = thread; at < QUADS * WIDTH; at += THREADS) {
      const int* column = image + (left + at % WIDTH) % columns;
      const auto pixel = [&](int y) {
        return column[size_t((top + DILATION * (at / WIDTH * 4 + y)) % rows) * columns];
      };
      quads[at] = make_uint4(pixel(0), pixel(1), pixel(2), pixel(3));
    }
    return;
  }
  const size_t pitch = size_t(DILATION) * columns;
#pragma unroll 1
  for (unsigned x = thread; x < WIDTH; x += THREADS) {
    unsigned j = left + x;
    while (j >= columns) j -= columns;  // rare, and otherwise cheaper than a division
    const int* pixel = image + size_t(top) * columns + j;
#pragma unroll
    for (int q = 0; q < QUADS; ++q) {
      unsigned four[4];
#pragma unroll
      for (int y = 0; y < 4; ++y, pixel += pitch) four[y] = *pixel;
      quads[q * WIDTH + x] = make_uint4(four[0], four[1], four[2], four[3]);
    }
  }
}

__device__ __forceinline__ unsigned biased_product(unsigned pixel, unsigned weight) {
#ifdef __CUDA_ON_CPU__
  return pixel * weight + BIAS;
#else
  unsigned product;  // the compiler would make the addition an instruction of its own
  asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(product) : "r"(pixel), "r"(weight), "n"(BIAS));
  return product;
#endif
}

__device__ __forceinline__ void add_column(unsigned long long (&sums)[STRIP], const uint4* quads,
                                           const unsigned* weights) {
  unsigned pixels[4 * THREAD_QUADS];
#pragma unroll
  for (int q = 0; q < THREAD_QUADS; ++q) {
    const uint4 quad = quads[q * WIDTH];
    pixels[4 * q] = quad.x, pixels[4 * q + 1] = quad.y;
    pixels[4 * q + 2] = quad.z, pixels[4 * q + 3] = quad.w;
  }
#pragma unroll
  for (int a = 0; a < PART_ROWS; ++a) {
#pragma unroll
    for (int s = 0; s < STRIP; ++s) sums[s] += biased_product(pixels[s + a], weights[a]);
  }
}

__device__ __forceinline__ void deliver(unsigned long long* result, unsigned long long sum) {
  if (IN_PARTS) {
    atomicAdd(result, sum);
  } else {
    *result = sum;
  }
}

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    dilated_tuned(const int* __restrict__ image, const int* __restrict__ mask,
                  unsigned long long* __restrict__ out, int rows, int columns, int mask_rows,
                  int mask_columns) {
  __shared__ uint4 quads[QUADS * WIDTH];
  __shared__ __align__(16) unsigned weights[PART_COLUMNS][WEIGHT_PITCH];
  const int out_rows = rows - mask_rows + 1, out_columns = columns - mask_columns + 1;
  const unsigned tiles = (out_columns + TILE_COLUMNS - 1) / TILE_COLUMNS, band = blockIdx.x / tiles;
  const int top = band / DILATION * DILATION * TILE_STRIPS * STRIP + band % DILATION;
  const int left = blockIdx.x % tiles * TILE_COLUMNS;
  const int part_top = IN_PARTS ? blockIdx.z * PART_ROWS : 0;
  const int part_left = IN_PARTS ? blockIdx.y * PART_COLUMNS : 0;
  const unsigned thread = threadIdx.y * TILE_COLUMNS + threadIdx.x;

#pragma unroll
  for (int done = 0; done < PART_ROWS * PART_COLUMNS; done += THREADS) {
    const int a = (done + thread) / PART_COLUMNS, b = (done + thread) % PART_COLUMNS;
    if (a >= PART_ROWS) break;
    const bool inside = part_top + a < mask_rows && part_left + b < mask_columns;
    weights[b][a] = inside ? mask[(part_top + a) * mask_columns + part_left + b] : 0;
  }
  stage(quads, image, rows, columns, top + DILATION * part_top, left + DILATION * part_left,
        thread);
  __syncthreads();

  const int i = top + DILATION * STRIP * threadIdx.y, j = left + threadIdx.x;
  if (i >= out_rows || j >= out_columns) return;
  unsigned long long sums[STRIP];
#pragma unroll
  for (int s = 0; s < STRIP; ++s) sums[s] = -1ull * BIAS * PART_ROWS * PART_COLUMNS;
  const uint4* window = quads + STRIP / 4 * threadIdx.y * WIDTH + threadIdx.x;
#pragma unroll UNROLL
  for (int b = 0; b < PART_COLUMNS; ++b) add_column(sums, window + DILATION * b, weights[b]);

  unsigned long long* result = out + size_t(i) * out_columns + j;
  const int count = (out_rows - i + DILATION - 1) / DILATION;
#pragma unroll
  for (int s = 0; s < STRIP; ++s, result += size_t(DILATION) * out_columns) {
    if (s < count) deliver(result, sums[s]);
  }
}
