// Each thread walks through a slab of planes under a patch of ROWS × 4 outputs. It reads each plane
// once, 16 bytes at a time, and adds it to the MASK_WIDTH planes of sums that are open in its
// registers. Neighbours share their halos through L1, so there are no barriers.
// SLAB: planes that a thread computes. ROWS: of its patch. MASK_WIDTH: at most 25.
// ALIGNED: whether the volume's width is a multiple of 4. THREADS: of a block.

constexpr int HALO = MASK_WIDTH / 2;
constexpr int READ_ROWS = ROWS + MASK_WIDTH - 1;
constexpr int READ_COLUMNS = 4 + MASK_WIDTH - 1;
constexpr int STEPS = SLAB + MASK_WIDTH - 1;
// Unrolling drops the sums that lie outside the slab, but a wide mask would outgrow the code cache.
constexpr int UNROLLED_STEPS = MASK_WIDTH <= 3 ? STEPS : 1;
constexpr int UNROLLED_ROWS = MASK_WIDTH <= 7 ? READ_ROWS : 1;

__constant__ float weights[MASK_WIDTH][MASK_WIDTH][MASK_WIDTH];

// `at` points to column x of a row, which is all zeros unless it is `inside` the volume.
__device__ __forceinline__ void read_row(float (&voxels)[READ_COLUMNS], const float* at, int x,
                                         int width, bool inside) {
  if (ALIGNED) {
    const float4 four = inside ? *reinterpret_cast<const float4*>(at) : make_float4(0, 0, 0, 0);
    voxels[HALO] = four.x, voxels[HALO + 1] = four.y;
    voxels[HALO + 2] = four.z, voxels[HALO + 3] = four.w;
  }
#pragma unroll
  for (int k = -HALO; k < READ_COLUMNS - HALO; ++k) {
    if (ALIGNED && k >= 0 && k < 4) continue;
    voxels[HALO + k] = inside && (k < 0 ? x + k >= 0 : x + k < width) ? at[k] : 0;
  }
}

__device__ __forceinline__ void write_row(float* at, const float (&sums)[4], int x, int width) {
  if (ALIGNED) {
    *reinterpret_cast<float4*>(at) = make_float4(sums[0], sums[1], sums[2], sums[3]);
  } else {
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (x + k < width) at[k] = sums[k];
    }
  }
}

// sums[0] is the plane that the mask's last plane completes.
__device__ __forceinline__ void add_row(float (&sums)[MASK_WIDTH][ROWS][4],
                                        const float (&voxels)[READ_COLUMNS], int read_row) {
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    const int j = read_row - row;
    if (j < 0 || j >= MASK_WIDTH) continue;
#pragma unroll
    for (int i = 0; i < MASK_WIDTH; ++i) {
#pragma unroll
      for (int k = 0; k < MASK_WIDTH; ++k) {
#pragma unroll
        for (int x = 0; x < 4; ++x)
          sums[MASK_WIDTH - 1 - i][row][x] += voxels[x + k] * weights[i][j][k];
      }
    }
  }
}

__device__ __forceinline__ void advance(float (&sums)[MASK_WIDTH][ROWS][4]) {
#pragma unroll
  for (int i = 0; i < MASK_WIDTH; ++i) {
#pragma unroll
    for (int at = 0; at < ROWS * 4; ++at) {
      sums[i][at / 4][at % 4] = i + 1 < MASK_WIDTH ? sums[i + 1][at / 4][at % 4] : 0;
    }
  }
}

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    conv3d_tuned(const float* __restrict__ volume, float* __restrict__ out, int depth, int height,
                 int width) {
  const int x = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  const int top = ROWS * (blockIdx.y * blockDim.y + threadIdx.y), front = SLAB * blockIdx.z;
  if (x >= width || top >= height) return;
  const long long plane = 1ll * height * width, corner = front * plane + 1ll * top * width + x;
  const float* source = volume + corner - HALO * (plane + width);
  float* target = out + corner - (MASK_WIDTH - 1) * plane;

  float sums[MASK_WIDTH][ROWS][4] = {};
#pragma unroll UNROLLED_STEPS
  for (int step = 0; step < STEPS; ++step, source += plane, target += plane) {
    const unsigned z = front + step - HALO;
#pragma unroll UNROLLED_ROWS
    for (int row = 0; row < READ_ROWS; ++row) {
      const bool inside = z < unsigned(depth) && unsigned(top + row - HALO) < unsigned(height);
      float voxels[READ_COLUMNS];
      read_row(voxels, source + row * width, x, width, inside);
      add_row(sums, voxels, row);
    }
    const bool complete = step >= MASK_WIDTH - 1 && front + step - (MASK_WIDTH - 1) < depth;
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      if (complete && top + row < height) write_row(target + row * width, sums[0][row], x, width);
    }
    advance(sums);
  }
}
