// What both ways to sum a patch share: the staged layout, and the way out to global memory.
// A patch is PATCH_FILTERS × PATCH_COLUMNS outputs of one image row, held in one warp's registers.
#pragma once

constexpr int TAPS = MASK_WIDTH * MASK_WIDTH;
constexpr int TERMS = PLANES * TAPS;
constexpr int PADDED_TERMS = (TERMS + 3) / 4 * 4;  // the tensor cores take four at a time
constexpr int PLANE = (TILE_ROWS + MASK_WIDTH - 1) * PITCH;

// Neighbouring values that one instruction loads or stores.
template <class T, int N>
struct alignas(N * sizeof(T)) Pack {
  T at[N];
};

template <int N, class T>
__device__ __forceinline__ Pack<T, N> load_pack(const T* address) {
  return *reinterpret_cast<const Pack<T, N>*>(address);
}

// Where a patch goes. `filters` and `columns` count from its corner to the output's edges.
struct Target {
  REAL* corner;
  size_t area;
  int filters;
  int columns;
  bool adding;

  // Whether `put_pack` may be used for the whole patch.
  template <int N>
  __device__ __forceinline__ bool takes_packs() const {
    const bool aligned = size_t(corner) % sizeof(Pack<REAL, N>) == 0 && area % N == 0;
    return aligned && filters >= PATCH_FILTERS && columns >= PATCH_COLUMNS;
  }

  template <int N>
  __device__ __forceinline__ void put_pack(int filter, int column, Pack<REAL, N> values) const {
    auto* address = reinterpret_cast<Pack<REAL, N>*>(corner + filter * area + column);
    if (adding) {
      const Pack<REAL, N> earlier = *address;
#pragma unroll
      for (int y = 0; y < N; ++y) values.at[y] += earlier.at[y];
    }
    *address = values;
  }

  __device__ __forceinline__ void put(int filter, int column, REAL value) const {
    if (filter >= filters || column >= columns) return;
    REAL* address = corner + filter * area + column;
    *address = adding ? *address + value : value;
  }
};
