// A program as a course would set it. The runner sweeps it unedited: host code and its includes
// are ignored, and the experiment's TILE_WIDTH replaces the one below.
#include <cuda_runtime.h>

#include <iostream>
#include <vector>

#include "course_timer.h"  // not here, and only main needs it

#define TILE_WIDTH 16

#define CHECK(call)                                                                  \
  do {                                                                               \
    const cudaError_t status = call;                                                 \
    if (status != cudaSuccess) std::cerr << cudaGetErrorString(status) << std::endl; \
  } while (0)

__global__ void transpose(const float* in, float* out, int rows, int columns) {
  __shared__ float tile[TILE_WIDTH][TILE_WIDTH + 1];
  const int top = blockIdx.y * TILE_WIDTH, left = blockIdx.x * TILE_WIDTH;
  const int x = threadIdx.x, y = threadIdx.y;
  if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  __syncthreads();
  if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
}

int main() {
  const int rows = 1000, columns = 700;
  std::vector<float> host(rows * columns, 1.0f);
  const size_t bytes = host.size() * sizeof(float);
  float *in, *out;
  CHECK(cudaMalloc(&in, bytes));
  CHECK(cudaMalloc(&out, bytes));
  CHECK(cudaMemcpy(in, host.data(), bytes, cudaMemcpyHostToDevice));

  CourseTimer timer("transpose");
  const dim3 grid((columns + TILE_WIDTH - 1) / TILE_WIDTH, (rows + TILE_WIDTH - 1) / TILE_WIDTH);
  transpose<<<grid, dim3(TILE_WIDTH, TILE_WIDTH)>>>(in, out, rows, columns);
  CHECK(cudaMemcpy(host.data(), out, bytes, cudaMemcpyDeviceToHost));
  std::cout << timer.elapsed() << std::endl;
}
