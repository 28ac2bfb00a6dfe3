// Which tile of which image a block computes. Only a grid's x is long enough for any batch, so it
// counts them all.
#pragma once

struct Tile {
  size_t b;
  int top, left;
};

__device__ __forceinline__ Tile block_tile(int out_height, int out_width, int rows, int columns) {
  const unsigned across = (out_width + columns - 1) / columns;
  const unsigned down = (out_height + rows - 1) / rows;
  return {blockIdx.x / across / down, int(blockIdx.x / across % down) * rows,
          int(blockIdx.x % across) * columns};
}

// A square block of `threads` by `threads` copies `edge` by `edge` pixels of one channel.
__device__ __forceinline__ void stage_tile(float* staged, const float* plane, int height, int width,
                                           Tile tile, int threads, int edge) {
  for (int i = threadIdx.y; i < edge; i += threads) {
    for (int j = threadIdx.x; j < edge; j += threads) {
      const int y = tile.top + i, x = tile.left + j;
      staged[i * edge + j] = y < height && x < width ? plane[y * width + x] : 0;
    }
  }
}
