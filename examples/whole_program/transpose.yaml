# python -m runner examples/whole_program/transpose.yaml tile=8,16,32 -m
rows: 4000
columns: 3000
tile: 16
presets:
  small: {rows: 100, columns: 70}

arrays:
  matrix: {dtype: float32, shape: [rows, columns]}
  flipped: {dtype: float32, shape: [columns, rows], role: out}
check: transpose.py:check
bytes: 8 * rows * columns

source: transpose.cu
defines: {TILE_WIDTH: tile}
launches:
  - kernel: transpose
    grid: [ceil(columns / tile), ceil(rows / tile)]
    block: [tile, tile]
    args: [matrix, flipped, rows, columns]
