// A thread sums a tall strip, one pixel wide, for GROUP filters. For each column of the mask it
// loads ROWS + MASK_WIDTH - 1 pixels and MASK_WIDTH vectors of weights, and does ROWS × MASK_WIDTH
// × GROUP multiply-adds with them. Strips are numbered through the whole batch, so no lane idles
// whatever the width, every load and store is coalesced, and there is no barrier.
// ROWS: pixels in a strip. GROUP: a multiple of 4. THREADS, RESIDENT_BLOCKS: launch bounds.
#include "layer.cuh"

constexpr int BANDS = ceil_div(OUT_HEIGHT, ROWS), GROUPS = ceil_div(FILTERS, GROUP);
constexpr int QUADS = GROUP / 4;

// Orders the weights as they are read: [group][c][j][i][filter], with zeros for missing filters.
__global__ void pack_weights(const float* __restrict__ weights, float* __restrict__ packed) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= GROUPS * TERMS * GROUP) return;
  const int filter = at / (TERMS * GROUP) * GROUP + at % GROUP, term = at / GROUP % TERMS;
  const int c = term / (MASK_WIDTH * MASK_WIDTH);
  const int j = term / MASK_WIDTH % MASK_WIDTH, i = term % MASK_WIDTH;
  packed[at] =
      filter < FILTERS ? weights[filter * TERMS + (c * MASK_WIDTH + i) * MASK_WIDTH + j] : 0;
}

__device__ __forceinline__ void add_column(float (&sums)[GROUP][ROWS],
                                           const float* __restrict__ column,
                                           const float4* __restrict__ mask) {
#pragma unroll MASK_UNROLL
  for (int i = 0; i < MASK_WIDTH; ++i) {
#pragma unroll
    for (int quad = 0; quad < QUADS; ++quad) {
      const float4 four = mask[i * QUADS + quad];
      const float weights[] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int m = 0; m < 4; ++m) {
#pragma unroll
        for (int y = 0; y < ROWS; ++y) {
          float& sum = sums[4 * quad + m][y];
          sum = fmaf(column[(y + i) * WIDTH], weights[m], sum);
        }
      }
    }
  }
}

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    convlayer_tuned(const float* __restrict__ image, const float4* __restrict__ packed,
                    float* __restrict__ out, int batch) {
  const unsigned layers = GROUPS / blockDim.y;
  const int group = GROUPS == 1 ? 0 : blockIdx.x % layers * blockDim.y + threadIdx.y;
  const size_t strip = size_t(blockIdx.x / layers) * blockDim.x + threadIdx.x;
  const size_t b = strip / (BANDS * OUT_WIDTH);
  const float4* mask = packed + group * TERMS * QUADS;
#if STAGED
  __shared__ float4 staged[TERMS * QUADS];
  for (int at = threadIdx.x; at < TERMS * QUADS; at += THREADS) staged[at] = mask[at];
  __syncthreads();
  mask = staged;
#endif
  if (b >= batch) return;
  // The last band moves up to end with the image, so that no load needs a test.
  const int in_image = strip - b * (BANDS * OUT_WIDTH), x = in_image % OUT_WIDTH;
  const int own_top = in_image / OUT_WIDTH * ROWS, top = min(own_top, OUT_HEIGHT - ROWS);

  float sums[GROUP][ROWS] = {};
#pragma unroll 1
  for (int c = 0; c < CHANNELS; ++c) {
    const float* window = image + image_index(b, c, top, x);
#pragma unroll UNROLL
    for (int j = 0; j < MASK_WIDTH; ++j) {
      add_column(sums, window + j, mask + (c * MASK_WIDTH + j) * MASK_WIDTH * QUADS);
    }
  }

  float* corner = out + out_index(b, group * GROUP, top, x);
#pragma unroll
  for (int m = 0; m < GROUP; ++m) {
    if (FILTERS % GROUP != 0 && group * GROUP + m >= FILTERS) break;
#pragma unroll
    for (int y = 0; y < ROWS; ++y) {
      if (OUT_HEIGHT % ROWS == 0 || top + y >= own_top) {
        if (STREAMING)
          __stcs(corner + out_index(0, m, y, 0), sums[m][y]);
        else
          corner[out_index(0, m, y, 0)] = sums[m][y];
      }
    }
  }
}
