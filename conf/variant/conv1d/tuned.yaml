description: Direct sums over a window of registers that slides along the signal

strip: 36 # outputs of a thread
warps: 4
rounds: 16 # of strip + 4 weights, that a warp applies between two stagings
resident_warps: 12 # on a multiprocessor, which caps each thread's registers

require:
  - strip % 8 == 4 # 16-byte reads then fall in different banks
  - min(strip, warps, rounds) >= 1

derived:
  # Warps that share a long mask share their outputs too, and small blocks spread evenly.
  slices: warps if mask_width >= 4 * warps * (strip + 4) else 1

source: conv1d/tuned.cu
defines:
  MASK_WIDTH: mask_width
  STRIP: strip
  WARPS: warps
  SLICES: slices
  ROUNDS: rounds
  RESIDENT_BLOCKS: max(1, resident_warps // warps)
launches:
  - kernel: conv1d_tuned
    grid: [ceil(n / (32 * strip * warps // slices))]
    block: [32 * warps]
    args: [signal, mask, out, n]
