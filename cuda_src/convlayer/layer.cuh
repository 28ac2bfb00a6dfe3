// The layer's sizes as constants, from CHANNELS, HEIGHT, WIDTH, FILTERS and MASK_WIDTH.
#pragma once

constexpr int OUT_HEIGHT = HEIGHT - MASK_WIDTH + 1;
constexpr int OUT_WIDTH = WIDTH - MASK_WIDTH + 1;
constexpr int PIXELS = OUT_HEIGHT * OUT_WIDTH;
constexpr int TERMS = CHANNELS * MASK_WIDTH * MASK_WIDTH;

// Unrolling both loops over a wider mask would take minutes to compile.
constexpr int MASK_UNROLL = MASK_WIDTH <= 11 ? MASK_WIDTH : 1;

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

__device__ __forceinline__ size_t image_index(size_t b, int channel, int y, int x) {
  return ((b * CHANNELS + channel) * HEIGHT + y) * WIDTH + x;
}

__device__ __forceinline__ size_t out_index(size_t b, int filter, int y, int x) {
  return ((b * FILTERS + filter) * OUT_HEIGHT + y) * OUT_WIDTH + x;
}
