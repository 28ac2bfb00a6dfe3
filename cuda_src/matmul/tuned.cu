// Each thread sums a patch of outputs in registers, so that nearly every instruction is a
// multiply-add. Nothing is waited for: tiles are copied to shared memory several turns ahead, and
// each term's values are read from there while the one before is being added.
// The inputs come in whole tiles, and `a` transposed: see arrange.cu.
// TILE_M, TILE_N: a block's outputs. THREAD_M, THREAD_N: a thread's. TILE_K: terms in a turn.
// STAGES: tiles in shared memory. UNROLL: pairs of terms in the inner loop's body.

constexpr int THREADS = TILE_M / THREAD_M * (TILE_N / THREAD_N);
constexpr int LANES_DOWN = 4, LANES_ACROSS = 8;
constexpr int WARPS_ACROSS = TILE_N / (LANES_ACROSS * THREAD_N);
constexpr int STAGE = TILE_K * (TILE_M + TILE_N);

#if !defined(__CUDA_ON_CPU__) && __CUDA_ARCH__ >= 800
__device__ __forceinline__ void start_copy(float* to, const float* from) {
  const unsigned address = __cvta_generic_to_shared(to);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from));
}
__device__ __forceinline__ void close_stage() { asm volatile("cp.async.commit_group;"); }
__device__ __forceinline__ void await_oldest_stage() {
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
  __syncthreads();
}
#else
__device__ __forceinline__ void start_copy(float* to, const float* from) {
  *reinterpret_cast<float4*>(to) = *reinterpret_cast<const float4*>(from);
}
__device__ __forceinline__ void close_stage() {}
__device__ __forceinline__ void await_oldest_stage() { __syncthreads(); }
#endif

// Copies TILE_K rows. A thread keeps to one row where it can, so that it needs only one address.
template <int WIDTH>
__device__ __forceinline__ void start_tile(float* to, const float* from, int stride) {
  constexpr int LANES = THREADS / TILE_K < 8 ? 8 : THREADS / TILE_K;
  const int row = threadIdx.x / LANES, column = threadIdx.x % LANES * 4;
  from += size_t(row) * stride + column;
  to += row * WIDTH + column;
#pragma unroll
  for (int i = 0; i < TILE_K; i += THREADS / LANES) {
#pragma unroll
    for (int j = 0; j < WIDTH; j += 4 * LANES) {
      if (WIDTH % (4 * LANES) != 0 && column + j >= WIDTH) break;
      start_copy(to + i * WIDTH + j, from + size_t(i) * stride + j);
    }
  }
}

// A thread's rows or columns: runs of four, which alternate with those of its neighbours.
template <int COUNT, int LANES>
struct Runs {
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
using Rows = Runs<THREAD_M, LANES_DOWN>;
using Columns = Runs<THREAD_N, LANES_ACROSS>;
using Sums = float[THREAD_M][THREAD_N];

// One term of all of a thread's sums.
struct Term {
  Rows a;
  Columns b;

  __device__ __forceinline__ void load(const float* rows, const float* columns, int p) {
    a.load(rows + p * TILE_M);
    b.load(columns + p * TILE_N);
  }

  // In zigzag, each multiply-add shares an operand with the last, which spares a register read.
  __device__ __forceinline__ void add_to(Sums& sums) const {
#pragma unroll
    for (int j = 0; j < THREAD_N; ++j) {
#pragma unroll
      for (int step = 0; step < THREAD_M; ++step) {
        const int i = j % 2 ? THREAD_M - 1 - step : step;
        sums[i][j] += a.at[i] * b.at[j];
      }
    }
  }
};

// `rows` and `columns` count from the thread's first output, `corner`, to the edges of `out`.
__device__ __forceinline__ void store(const Sums& sums, float* corner, int n, int rows,
                                      int columns) {
#pragma unroll
  for (int i = 0; i < THREAD_M; ++i) {
    if (Rows::offset(i) >= rows) continue;
#pragma unroll
    for (int j = 0; j < THREAD_N; j += 4) {
      float* const to = corner + size_t(Rows::offset(i)) * n + Columns::offset(j);
      const float* const run = &sums[i][j];
      if (n % 4 != 0) {
#pragma unroll
        for (int e = 0; e < 4; ++e) {
          if (Columns::offset(j + e) < columns) to[e] = run[e];
        }
      } else if (Columns::offset(j) < columns) {
        // Adding zero makes a copy. Without it the store would tie the sums to consecutive
        // registers, whose banks clash with those of the operands throughout the inner loop.
        *reinterpret_cast<float4*>(to) = {run[0] + 0.f, run[1] + 0.f, run[2] + 0.f, run[3] + 0.f};
      }
    }
  }
}

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    matmul_tuned(const float* __restrict__ panels, const float* __restrict__ b,
                 float* __restrict__ out, int m, int n, int depth) {
  extern __shared__ float4 staged[];
  float* const stages = reinterpret_cast<float*>(staged);
  const int tiles_across = (n + TILE_N - 1) / TILE_N, width = tiles_across * TILE_N;
  const int top = blockIdx.x / tiles_across * TILE_M, left = blockIdx.x % tiles_across * TILE_N;
  // Lanes that read the same 16 bytes are 1 or 2 apart, which halves the cost of the read.
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int row = warp / WARPS_ACROSS * LANES_DOWN * THREAD_M + (lane / 16 * 2 + lane % 2) * 4;
  const int column = warp % WARPS_ACROSS * LANES_ACROSS * THREAD_N + lane / 2 % LANES_ACROSS * 4;

  panels += size_t(top) * depth;
  b += left;
  int uncopied = depth;
  const auto start_stage = [&](float* stage) {
    if (uncopied > 0) {
      start_tile<TILE_M>(stage, panels, TILE_M);
      start_tile<TILE_N>(stage + TILE_K * TILE_M, b, width);
    }
    close_stage();
    panels += TILE_K * TILE_M;
    b += size_t(TILE_K) * width;
    uncopied -= TILE_K;
  };
#pragma unroll
  for (int stage = 0; stage < STAGES - 1; ++stage) start_stage(stages + stage * STAGE);
  await_oldest_stage();

  const float* const rows = stages + row;
  const float* const columns = stages + TILE_K * TILE_M + column;
  int reading = 0, writing = (STAGES - 1) * STAGE;
  Sums sums = {};
  Term even, odd;
  even.load(rows, columns, 0);
#pragma unroll 1
  for (int start = 0; start < depth; start += TILE_K) {
#pragma unroll UNROLL
    for (int p = 0; p < TILE_K - 2; p += 2) {
      odd.load(rows + reading, columns + reading, p + 1);
      even.add_to(sums);
      even.load(rows + reading, columns + reading, p + 2);
      odd.add_to(sums);
    }
    odd.load(rows + reading, columns + reading, TILE_K - 1);
    start_stage(stages + writing);
    even.add_to(sums);
    writing = reading;
    reading = reading == (STAGES - 1) * STAGE ? 0 : reading + STAGE;
    await_oldest_stage();
    even.load(rows + reading, columns + reading, 0);
    odd.add_to(sums);
  }
  store(sums, out + size_t(top + row) * n + left + column, n, m - top - row, n - left - column);
}
