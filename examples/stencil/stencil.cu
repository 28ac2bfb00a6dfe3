// The mean of each cell's square neighbourhood, read from a tile in shared memory.
#include "tile.cuh"

template <class T, int Radius, int Width, int Height>
__global__ void box_filter(const T* field, T* smooth, int rows, int columns) {
  __shared__ Tile<T, Width, Height, Radius> tile;
  tile.load(field, rows, columns);

  const int row = blockIdx.y * Height + threadIdx.y, column = blockIdx.x * Width + threadIdx.x;
  if (row >= rows || column >= columns) return;
  T sum = 0;
  for (int dy = -Radius; dy <= Radius; dy++) {
    for (int dx = -Radius; dx <= Radius; dx++) sum += tile.near_thread(dy, dx);
  }
  smooth[row * columns + column] = sum / ((2 * Radius + 1) * (2 * Radius + 1));
}
