#pragma once

// A block's part of a 2D array with a border around it, and zeros outside the array.
template <class T, int Width, int Height, int Border>
struct Tile {
  T cells[Height + 2 * Border][Width + 2 * Border];

  __device__ void load(const T* array, int rows, int columns) {
    for (int y = threadIdx.y; y < Height + 2 * Border; y += Height) {
      for (int x = threadIdx.x; x < Width + 2 * Border; x += Width) {
        const int row = blockIdx.y * Height + y - Border, column = blockIdx.x * Width + x - Border;
        const bool inside = row >= 0 && row < rows && column >= 0 && column < columns;
        cells[y][x] = inside ? array[row * columns + column] : T(0);
      }
    }
    __syncthreads();
  }

  __device__ T near_thread(int dy, int dx) const {
    return cells[threadIdx.y + Border + dy][threadIdx.x + Border + dx];
  }
};
