description: TF32 matrix products on the tensor cores, straight from the image in shared memory
fragments: 5 # of 16 pixels each, that a warp sums at once
warps: 5
resident_warps: 20 # on a multiprocessor, which caps each thread's registers

precision: tf32
# Both factors of a term are rounded to 11 bits, and those errors add up like a random walk.
tolerance: {rtol: 2 ** -9, atol: 2 ** -8 * sqrt(terms)}

require: ["min(fragments, warps) >= 1"]
derived:
  steps: ceil((mask_width + 1) / 8) # products for each row of the mask
  octets: min(2, ceil(filters / 8)) # a block's filters, in eights
  groups: ceil(filters / (8 * octets))
  room: max(12288, 2 * (mask_width + 12) ** 2) # floats of shared memory
  across: ceil(out_width / 128) # tiles, which start at multiples of 4 for the sake of vector loads
  tile_columns: 4 * ceil(out_width / across / 4) if across > 1 else out_width + out_width % 2
  pitch: 4 * ceil((tile_columns + 8 * steps - 2) / 4)
  tile_rows: max(1, min(out_height, room // (channels * pitch) - mask_width + 1))
  plane: (tile_rows + mask_width - 1) * pitch
  planes: max(1, min(channels, room // plane))

arrays:
  packed:
    dtype: float32
    shape: [groups, channels, mask_width, steps, octets, 128]
    role: scratch

source: convlayer/tensor.cu
defines:
  TILE_ROWS: tile_rows
  TILE_COLUMNS: tile_columns
  PITCH: pitch
  PLANES: planes
  OCTETS: octets
  FRAGMENTS: fragments
  WARPS: warps
  RESIDENT_BLOCKS: max(1, resident_warps // warps)
launches:
  - kernel: pack_weights
    grid: [groups * channels * mask_width * steps * octets]
    block: [128]
    args: [weights, packed]
  - kernel: convlayer_tensor
    grid: [batch * ceil(out_height / tile_rows) * ceil(out_width / tile_columns), groups]
    block: [32, warps]
    shared_bytes: 4 * planes * plane
    args: [image, packed, out]
