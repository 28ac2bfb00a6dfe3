// The textbook kernel: each thread computes one output, and reads every pixel and weight that it
// needs from global memory.

__global__ void dilated_basic(const int* image, const int* mask, unsigned long long* out, int rows,
                              int columns, int mask_rows, int mask_columns, int dilation) {
  const int out_rows = rows - mask_rows + 1, out_columns = columns - mask_columns + 1;
  const size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at >= size_t(out_rows) * out_columns) return;
  const int i = at / out_columns, j = at % out_columns;

  unsigned long long sum = 0;
  for (int a = 0; a < mask_rows; ++a) {
    const int* row = image + size_t((i + dilation * a) % rows) * columns;
    for (int b = 0; b < mask_columns; ++b) {
      // C++ lets only unsigned products wrap.
      sum += int(unsigned(row[(j + dilation * b) % columns]) * mask[a * mask_columns + b]);
    }
  }
  out[at] = sum;
}
