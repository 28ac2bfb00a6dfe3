description: One thread for each output, reading global memory
threads: 1024

source: dilated/basic.cu
launches:
  - kernel: dilated_basic
    grid: [ceil(out_rows * out_columns / threads)]
    block: [threads]
    args: [image, mask, out, rows, columns, mask_rows, mask_columns, dilation]
