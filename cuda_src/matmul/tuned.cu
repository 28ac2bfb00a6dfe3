// Register tiling.
#define F(x) (VECTOR == 2 ? (x) + 0.f : (x))

constexpr int WARPS_ACROSS = TILE_N / (8 * THREAD_N);
constexpr int THREADS = TILE_M / THREAD_M * (TILE_N / THREAD_N);
constexpr int A_PITCH = TILE_M + 4;
constexpr int STAGE = TILE_K * (A_PITCH + TILE_N);

#if !defined(__CUDA_ON_CPU__) && __CUDA_ARCH__ >= 800
template <int FLOATS>
__device__ __forceinline__ void start_copy(float* to, const float* from) {
  const unsigned address = __cvta_generic_to_shared(to);
  if (FLOATS == 4) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from));
  }
}
__device__ __forceinline__ void close_copies() { asm volatile("cp.async.commit_group;"); }
__device__ __forceinline__ void await_oldest_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
}
#else
template <int FLOATS>
__device__ __forceinline__ void start_copy(float* to, const float* from) {
  for (int i = 0; i < FLOATS; ++i) to[i] = from[i];
}
__device__ __forceinline__ void close_copies() {}
__device__ __forceinline__ void await_oldest_copies() {}
#endif

template <int WIDTH, int PITCH>
__device__ __forceinline__ void copy_rows(float* to, const float* from, int stride) {
  constexpr int LANES = THREADS / TILE_K < 8 ? 8 : THREADS / TILE_K;
  const int row = threadIdx.x / LANES, column = threadIdx.x % LANES * 4;
  from += size_t(row) * stride + column;
  to += row * PITCH + column;
#pragma unroll
  for (int i = 0; i < TILE_K; i += THREADS / LANES) {
#pragma unroll
    for (int j = 0; j < WIDTH; j += 4 * LANES) {
      start_copy<4>(to + i * PITCH + j, from + size_t(i) * stride + j);
    }
  }
}

__device__ __forceinline__ void copy_transposed(float* to, const float* from, int stride) {
  const int row = threadIdx.x / 8, term = threadIdx.x % 8;
  from += size_t(row) * stride + term;
  to += term * A_PITCH + row;
#pragma unroll
  for (int i = 0; i < TILE_M; i += THREADS / 8) {
#pragma unroll
    for (int p = 0; p < TILE_K; p += 8) {
      start_copy<1>(to + p * A_PITCH + i, from + size_t(i) * stride + p);
    }
  }
}

template <int COUNT, int LANES>
struct Fragment {
  float at[COUNT];

  __device__ __forceinline__ static int offset(int i) { return i / 4 * 4 * LANES + i % 4; }

  __device__ __forceinline__ void load(const float* from) {
#pragma unroll
    for (int i = 0; i < COUNT; i += 4) {
      const float4 run = *reinterpret_cast<const float4*>(from + offset(i));
      at[i] = run.x, at[i + 1] = run.y, at[i + 2] = run.z, at[i + 3] = run.w;
    }
  }
};

struct Term {
  Fragment<THREAD_M, 4> a;
  Fragment<THREAD_N, 8> b;

  __device__ __forceinline__ void load(const float* left, const float* right, int p) {
    a.load(left + p * A_PITCH);
    b.load(right + p * TILE_N);
  }

  __device__ __forceinline__ void add_to(float (&sums)[THREAD_M][THREAD_N]) const {
    constexpr int INNER = ORDER % 2 ? THREAD_M : THREAD_N;
#pragma unroll
    for (int step = 0; step < THREAD_M * THREAD_N; ++step) {
      const int outer = step / INNER;
      const int inner = ORDER / 2 && outer % 2 ? INNER - 1 - step % INNER : step % INNER;
      const int i = ORDER % 2 ? inner : outer, j = ORDER % 2 ? outer : inner;
      sums[i][j] += a.at[i] * b.at[j];
    }
  }
};

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    matmul_tuned(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
                 int m, int n, int depth) {
  extern __shared__ float4 staged[];
  float* const stages = reinterpret_cast<float*>(staged);
  const int tiles_across = (n + TILE_N - 1) / TILE_N, width = tiles_across * TILE_N;
  const int top = blockIdx.x / tiles_across * TILE_M, left = blockIdx.x % tiles_across * TILE_N;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int row = warp / WARPS_ACROSS * 4 * THREAD_M + (lane / 16 * 2 + lane % 2) * 4;
  const int column = warp % WARPS_ACROSS * 8 * THREAD_N + lane / 2 % 8 * 4;

  a += size_t(top) * depth;
  b += left;
  int uncopied = depth;
  const auto copy_next = [&](float* stage) {
    if (uncopied > 0) {
#if PACKED
      copy_rows<TILE_M, A_PITCH>(stage, a, TILE_M);
#else
      copy_transposed(stage, a, depth);
#endif
      copy_rows<TILE_N, TILE_N>(stage + TILE_K * A_PITCH, b, width);
    }
    close_copies();
    a += PACKED ? TILE_K * TILE_M : TILE_K;
    b += size_t(TILE_K) * width;
    uncopied -= TILE_K;
  };

#pragma unroll
  for (int stage = 0; stage < STAGES - 1; ++stage) copy_next(stages + stage * STAGE);
  await_oldest_copies();
  __syncthreads();

  const float* const rows = stages + row;
  const float* const columns = stages + TILE_K * A_PITCH + column;
  float sums[THREAD_M][THREAD_N] = {};
  int reading = 0, writing = (STAGES - 1) * STAGE;
  Term even, odd;
  even.load(rows, columns, 0);
#pragma unroll 1
  for (int start = 0; start < depth; start += TILE_K) {
    if (!LATE) copy_next(stages + writing);
#pragma unroll UNROLL
    for (int p = 0; p < TILE_K - 2; p += 2) {
      odd.load(rows + reading, columns + reading, p + 1);
      even.add_to(sums);
      even.load(rows + reading, columns + reading, p + 2);
      odd.add_to(sums);
    }
    odd.load(rows + reading, columns + reading, TILE_K - 1);
    if (LATE) copy_next(stages + writing);
    even.add_to(sums);
    writing = reading;
    reading = reading == (STAGES - 1) * STAGE ? 0 : reading + STAGE;
    await_oldest_copies();
    __syncthreads();
    even.load(rows + reading, columns + reading, 0);
    odd.add_to(sums);
  }

#pragma unroll
  for (int i = 0; i < THREAD_M; ++i) {
    const int x = top + row + even.a.offset(i);
    if (x >= m) continue;
#pragma unroll
    for (int j = 0; j < THREAD_N; j += 4) {
      const int y = left + column + even.b.offset(j);
      float* const to = c + size_t(x) * n + y;
      if (VECTOR && n % 4 == 0) {
        if (y < n)
          *reinterpret_cast<float4*>(to) = {F(sums[i][j]), F(sums[i][j + 1]), F(sums[i][j + 2]),
                                            F(sums[i][j + 3])};
      } else {
#pragma unroll
        for (int e = 0; e < 4; ++e) {
          if (y + e < n) to[e] = sums[i][j + e];
        }
      }
    }
  }
}

__global__ void pad(const float* __restrict__ from, float* __restrict__ to, int rows, int columns,
                    int padded_rows, int padded_columns) {
  const size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const size_t row = at / padded_columns, column = at % padded_columns;
  if (row < padded_rows) to[at] = row < rows && column < columns ? from[row * columns + column] : 0;
}

// to[panel][term][row]
__global__ void pack(const float* __restrict__ from, float* __restrict__ to, int m, int k,
                     int depth) {
  __shared__ float tile[32][TILE_M + 1];
  const int across = (depth + 31) / 32, top = blockIdx.x / across * TILE_M,
            start = blockIdx.x % across * 32;
#pragma unroll
  for (int i = 0; i < TILE_M; i += 8) {
    const int row = top + i + threadIdx.y, p = start + threadIdx.x;
    tile[threadIdx.x][i + threadIdx.y] = row < m && p < k ? from[size_t(row) * k + p] : 0;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 32 * TILE_M; i += 256) {
    const int at = i + threadIdx.y * 32 + threadIdx.x;
    if (start + at / TILE_M < depth)
      to[size_t(top) * depth + size_t(start) * TILE_M + at] = tile[at / TILE_M][at % TILE_M];
  }
}
