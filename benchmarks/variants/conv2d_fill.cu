// Writes 16 bytes a thread, in order, and reads nothing: the least that an output can cost.
// The values differ from one another, as a real output's do.
// REAL: float or double.

constexpr int RUN = 16 / sizeof(REAL);

struct alignas(16) Run {
  REAL at[RUN];
};

__global__ void fill(REAL* out, size_t items) {
  const size_t first = (size_t(blockIdx.x) * blockDim.x + threadIdx.x) * RUN;
  Run run;
  for (int i = 0; i < RUN; ++i) run.at[i] = unsigned(first + i);
  if (first + RUN <= items) {
    *reinterpret_cast<Run*>(out + first) = run;
  } else {
    for (int i = 0; i < RUN && first + i < items; ++i) out[first + i] = run.at[i];
  }
}
