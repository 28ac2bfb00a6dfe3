description: A thread sums a patch of pixels for several filters in registers
patch_rows: 2
patch_columns: 2
patch_filters: 8
block: 128

require: ["min(patch_rows, patch_columns, patch_filters) >= 1"]
derived:
  rows: min(patch_rows, out_height)
  columns: min(patch_columns, out_width)
  group: min(patch_filters, filters)
  patches: batch * ceil(out_height / rows) * ceil(out_width / columns)

source: convlayer/register.cu
defines: {ROWS: rows, COLUMNS: columns, GROUP: group}
constants: {weights: weights}
launches:
  - kernel: convlayer_register
    grid: [ceil(patches / block), ceil(filters / group)]
    block: [block]
    args: [image, out, batch]
