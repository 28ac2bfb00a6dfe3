description: Strips of outputs in registers, and unsigned sums that need no sign extension

strip: 20 # outputs of a thread, a dilation apart in one column
tile_columns: 128
tile_strips: 1 # below one another in a block
resident_warps: 20 # on a multiprocessor, which caps each thread's registers
unroll: 2 # columns of the mask

require:
  - min(strip, tile_columns, tile_strips) >= 1
  - strip % 4 == 0

derived:
  # A block applies at most 16 × 16 weights, which reach at most 64 columns past its tile.
  row_parts: ceil(mask_rows / 16)
  column_parts: ceil(mask_columns / min(16, 1 + 64 // dilation))
  parts: row_parts * column_parts
  # A small image needs more threads to fill the GPU.
  thread_rows: strip if out_rows * out_columns * parts >= 2 ** 19 else 4
  bands: >-
    (ceil(out_rows / (dilation * thread_rows * tile_strips)) - 1) * dilation +
    min(dilation, out_rows)

source: dilated/tuned.cu
defines:
  DILATION: dilation
  STRIP: thread_rows
  TILE_COLUMNS: tile_columns
  TILE_STRIPS: tile_strips
  PART_ROWS: ceil(mask_rows / row_parts)
  PART_COLUMNS: ceil(mask_columns / column_parts)
  IN_PARTS: parts > 1
  UNROLL: unroll
  RESIDENT_BLOCKS: max(1, 32 * resident_warps // (tile_columns * tile_strips))
launches:
  - {zero: out, when: parts > 1}
  - kernel: dilated_tuned
    grid: [ceil(out_columns / tile_columns) * bands, column_parts, row_parts]
    block: [tile_columns, tile_strips]
    args: [image, mask, out, rows, columns, mask_rows, mask_columns]
