// The output is far larger than the input, so the aim is to keep memory busy with stores. Reads
// among them cost several times their bytes, as memory has to turn around for each. So a block
// stages as large a tile of the image as shared memory holds, and a group of filters, and the whole
// device reads in one burst. Warps then sum and store patches of the output with no further
// barrier. Where the channels do not fit at once, further passes add to the output.
// TILE_ROWS: the most `rows` of a block. TILE_COLUMNS, GROUP: its columns and filters.
// PLANES: channels in a pass.
// PATCH_COLUMNS, PATCH_FILTERS: a warp's share of one row. TENSOR: sums on the FP64 tensor cores.
// PITCH, FILTER_PITCH: the staged rows of pixels and of weights. WARPS, RESIDENT_BLOCKS: occupancy.

#if TENSOR
#include "tensor_patch.cuh"
#else
#include "direct_patch.cuh"
#endif

// Starts to copy one value, or a zero, to shared memory. A load waits long behind the stores of
// other blocks, so where the device can, all of a block's loads wait at the same time.
__device__ __forceinline__ void start_copy(Staged* to, const REAL* from, bool exists) {
#if !defined(__CUDA_ON_CPU__) && __CUDA_ARCH__ >= 800
  if (sizeof(Staged) == sizeof(REAL)) {
    const unsigned address = __cvta_generic_to_shared(to), bytes = exists ? sizeof(REAL) : 0;
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                 :
                 : "r"(address), "l"(from), "n"(sizeof(REAL)), "r"(bytes));
    return;
  }
#endif
  *to = exists ? *from : 0;
}

__device__ __forceinline__ void finish_copies() {
#if !defined(__CUDA_ON_CPU__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

// pixels[c][x][y], from (top, left) on, with zeros outside the image and past its `planes`.
__device__ __forceinline__ void stage_pixels(Staged* pixels, const REAL* image, int planes,
                                             int rows, int height, int width, int top, int left) {
  for (int c = 0; c < PLANES; ++c) {
    for (int line = threadIdx.y; line < rows; line += WARPS) {
      const int x = top + line;
      const bool inside = c < planes && x >= 0 && x < height;
      const REAL* row = image + (1LL * c * height + x) * width;
#pragma unroll
      for (int start = 0; start < PITCH; start += 32) {
        const int column = start + threadIdx.x, y = left + column;
        if (column >= PITCH) break;
        start_copy(pixels + c * PLANE + line * PITCH + column, row + y,
                   inside && y >= 0 && y < width);
      }
    }
  }
}

// masks[term][filter], flipped, with zeros past the last of the `planes` and of the `filters`.
__device__ __forceinline__ void stage_masks(Staged* masks, const REAL* weights, int planes,
                                            int filters) {
  for (int term = threadIdx.x; term < PADDED_TERMS; term += 32) {
    const REAL* weight = weights + term / TAPS * TAPS + (TAPS - 1 - term % TAPS);
#pragma unroll 8
    for (int filter = threadIdx.y; filter < GROUP; filter += WARPS) {
      start_copy(masks + term * FILTER_PITCH + filter, weight + size_t(filter) * CHANNELS * TAPS,
                 term < planes * TAPS && filter < filters);
    }
  }
}

__global__ void __launch_bounds__(32 * WARPS, RESIDENT_BLOCKS)
    conv2d_tuned(const REAL* __restrict__ image, const REAL* __restrict__ weights,
                 REAL* __restrict__ out, int height, int width, int filters, unsigned rows) {
  extern __shared__ Pack<Staged, 16 / sizeof(Staged)> staged[];
  Staged* pixels = reinterpret_cast<Staged*>(staged);
  Staged* masks = pixels + PLANES * PLANE;

  const int tiles_across = (width + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const int top = blockIdx.x / tiles_across * rows;
  const int left = blockIdx.x % tiles_across * TILE_COLUMNS;
  const int group = blockIdx.y * GROUP;
  const size_t area = size_t(height) * width;

#pragma unroll 1
  for (int c = 0; c < CHANNELS; c += PLANES) {
    const int planes = min(PLANES, CHANNELS - c);
    if (c > 0) __syncthreads();
    stage_pixels(pixels, image + c * area, planes, rows + MASK_WIDTH - 1, height, width,
                 top - MASK_WIDTH / 2, left - MASK_WIDTH / 2);
    stage_masks(masks, weights + (size_t(group) * CHANNELS + c) * TAPS, planes, filters - group);
    finish_copies();

    // Warps lie side by side, so that what they store at one time is contiguous.
    constexpr unsigned ACROSS = TILE_COLUMNS / PATCH_COLUMNS;
    const unsigned patches = ACROSS * rows * (GROUP / PATCH_FILTERS);
#pragma unroll 1
    for (unsigned index = threadIdx.y; index < patches; index += WARPS) {
      const int column = index % ACROSS * PATCH_COLUMNS;
      const int row = index / ACROSS % rows;
      const int filter = index / ACROSS / rows * PATCH_FILTERS;
      if (top + row >= height || left + column >= width || group + filter >= filters) continue;

      Patch patch = {};
      patch.sum(pixels + row * PITCH + column, masks + filter);
      patch.store({out + (group + filter) * area + size_t(top + row) * width + left + column, area,
                   filters - group - filter, width - left - column, CHANNELS > PLANES && c > 0});
    }
  }
}
