// Overlap-add. A block pads one tile of the image with zeros, convolves it as a product of spectra,
// and adds the result, which is larger than the tile, to a zeroed output. The image is real, so one
// complex transform serves two filters: one as its real part, the other as its imaginary part.
// SIZE: a transform's edge. SPAN: the edge of one part of the mask. PLANES: a block's channels.
#include "layer.cuh"
#include "tile.cuh"
#include "transform.cuh"

constexpr int STEP = SIZE - SPAN + 1;  // the largest tile that does not wrap around
constexpr int PAIRS = ceil_div(FILTERS, 2), PARTS = ceil_div(MASK_WIDTH, SPAN);

// The layer correlates, so a part of the mask is read backwards from its last row and column.
__device__ __forceinline__ int last_row() { return blockIdx.z / PARTS * SPAN + SPAN - 1; }
__device__ __forceinline__ int last_column() { return blockIdx.z % PARTS * SPAN + SPAN - 1; }

__device__ __forceinline__ size_t spectrum_index(int c, int pair) {
  return ((size_t(blockIdx.z) * CHANNELS + c) * PAIRS + pair) * POINTS;
}

__global__ void transform_weights(const float* __restrict__ weights, float2* __restrict__ spectra) {
  __shared__ float2 points[POINTS], roots[SIZE / 2];
  const int pair = blockIdx.x, c = blockIdx.y;
  make_roots(roots);
  for (int at = threadIdx.x; at < POINTS; at += THREADS) {
    const int i = last_row() - at / SIZE, j = last_column() - at % SIZE;
    const bool inside = at / SIZE < SPAN && at % SIZE < SPAN && i < MASK_WIDTH && j < MASK_WIDTH;
    const auto weight = [&](int filter) {
      const int term = (c * MASK_WIDTH + i) * MASK_WIDTH + j;
      return inside && filter < FILTERS ? weights[filter * TERMS + term] / POINTS : 0;
    };
    points[at] = {weight(2 * pair), weight(2 * pair + 1)};
  }
  forward(points, roots);
  for (int at = threadIdx.x; at < POINTS; at += THREADS)
    spectra[spectrum_index(c, pair) + at] = points[at];
}

__device__ __forceinline__ void load_tile(float2* points, const float* __restrict__ image,
                                          Tile tile, int c) {
  for (int at = threadIdx.x; at < POINTS; at += THREADS) {
    const int y = tile.top + at / SIZE, x = tile.left + at % SIZE;
    const bool inside = at / SIZE < STEP && at % SIZE < STEP && y < HEIGHT && x < WIDTH;
    points[at] = {inside ? image[image_index(tile.b, c, y, x)] : 0, 0};
  }
}

__device__ __forceinline__ void add_tile(const float2* points, float* out, Tile tile, int pair) {
  for (int at = threadIdx.x; at < POINTS; at += THREADS) {
    const int y = tile.top + at / SIZE - last_row(), x = tile.left + at % SIZE - last_column();
    if (y < 0 || y >= OUT_HEIGHT || x < 0 || x >= OUT_WIDTH) continue;
    atomicAdd(out + out_index(tile.b, 2 * pair, y, x), points[at].x);
    if (2 * pair + 1 < FILTERS)
      atomicAdd(out + out_index(tile.b, 2 * pair + 1, y, x), points[at].y);
  }
}

__global__ void convlayer_fft(const float* __restrict__ image, const float2* __restrict__ spectra,
                              float* __restrict__ out) {
  extern __shared__ float2 tiles[];  // a spectrum for each channel, then one for their sum
  __shared__ float2 roots[SIZE / 2];
  float2* sums = tiles + PLANES * POINTS;
  const Tile tile = block_tile(HEIGHT, WIDTH, STEP, STEP);
  const int first = blockIdx.y * PLANES, planes = min(PLANES, CHANNELS - first);

  make_roots(roots);
  for (int c = 0; c < planes; ++c) {
    load_tile(tiles + c * POINTS, image, tile, first + c);
    forward(tiles + c * POINTS, roots);
  }
  for (int pair = 0; pair < PAIRS; ++pair) {
    for (int at = threadIdx.x; at < POINTS; at += THREADS) {
      float2 sum = {0, 0};
      for (int c = 0; c < planes; ++c) {
        const float2 term =
            times(tiles[c * POINTS + at], spectra[spectrum_index(first + c, pair) + at]);
        sum = {sum.x + term.x, sum.y + term.y};
      }
      sums[at] = sum;
    }
    inverse(sums, roots);
    add_tile(sums, out, tile, pair);
  }
}
