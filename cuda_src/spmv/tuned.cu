// What limits a sparse product is fetching a 32-byte sector of x for each entry. So the host sorts
// the entries of each band of rows by column, and neighbouring threads read neighbouring parts of
// x. The scattered accesses are then those to the band's sums, which fit in shared memory. Every
// block takes an equal share of the entries, whichever bands they lie in.
// BLOCK: threads. BAND_ROWS: rows in a band. DEPTH: entries that a thread fetches while it adds the
// last ones. RESIDENT_BLOCKS: on a multiprocessor.

struct Bands {
  const int* row_starts;
  int rows;

  __device__ int start(int band) const { return row_starts[min(band * BAND_ROWS, rows)]; }

  __device__ int holding(int entry) const {
    int low = 0, high = (rows - 1) / BAND_ROWS;
    while (low < high) {
      const int middle = (low + high + 1) / 2;
      if (start(middle) <= entry) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }
};

struct Entries {
  int column[DEPTH];
  float value[DEPTH];
  unsigned short row[DEPTH];
};

__global__ void __launch_bounds__(BLOCK, RESIDENT_BLOCKS)
    spmv_tuned(const int* __restrict__ row_starts, const unsigned short* __restrict__ row_in_band,
               const int* __restrict__ column_of, const float* __restrict__ values,
               const float* __restrict__ x, float* out, int rows, int entries) {
  extern __shared__ float sums[];
  const Bands bands = {row_starts, rows};
  int begin = size_t(entries) * blockIdx.x / gridDim.x;
  const int share_end = size_t(entries) * (blockIdx.x + 1) / gridDim.x;
  for (int r = threadIdx.x; r < min(BAND_ROWS, rows); r += BLOCK) sums[r] = 0;

  while (begin < share_end) {
    const int band = bands.holding(begin), end = min(bands.start(band + 1), share_end);
    const auto fetch = [&](int first) {
      Entries some;
#pragma unroll
      for (int d = 0; d < DEPTH; ++d) {
        const int e = min(first + d * BLOCK, end - 1);
        some.column[d] = __ldcs(column_of + e);
        some.value[d] = __ldcs(values + e);
        some.row[d] = __ldcs(row_in_band + e);
      }
      return some;
    };

    int first = begin / 32 * 32 + threadIdx.x;
    Entries next = fetch(first);
    __syncthreads();
    for (; first < end; first += DEPTH * BLOCK) {
      const Entries now = next;
      float factor[DEPTH];
#pragma unroll
      for (int d = 0; d < DEPTH; ++d) factor[d] = __ldg(x + now.column[d]);
      next = fetch(first + DEPTH * BLOCK);
#pragma unroll
      for (int d = 0; d < DEPTH; ++d) {
        const int e = first + d * BLOCK;
        if (begin <= e && e < end) atomicAdd(&sums[now.row[d]], now.value[d] * factor[d]);
      }
    }
    __syncthreads();

    for (int r = threadIdx.x; r < min(BAND_ROWS, rows); r += BLOCK) {
      if (sums[r] != 0) atomicAdd(out + band * BAND_ROWS + r, sums[r]);
      sums[r] = 0;
    }
    begin = end;
  }
}
