description: A block stages its tile and all that the mask reaches in shared memory
tile: 32

source: dilated/tiled.cu
defines: {TILE: tile, MASK_ROWS: mask_rows, MASK_COLUMNS: mask_columns, DILATION: dilation}
launches:
  - kernel: dilated_tiled
    grid: [ceil(out_columns / tile), ceil(out_rows / tile)]
    block: [tile, tile]
    shared_bytes: 4 * (tile + dilation * (mask_rows - 1)) * (tile + dilation * (mask_columns - 1))
    args: [image, mask, out, rows, columns]
