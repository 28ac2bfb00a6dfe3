description: Register tiling in FP16, two filters to an instruction

precision: float16
# Each of a channel's mask_width² additions rounds to 11 bits a sum that grows to about mask_width.
tolerance: {rtol: 2 ** -8, atol: 2 ** -9 * (mask_width + 2) * sqrt(terms)}

derived:
  bands: ceil(out_height / 12)
  pairs: min(4, ceil(filters / 2)) # of filters, for each thread
  groups: ceil(filters / (2 * pairs))

arrays:
  packed: {dtype: float16, shape: [groups, terms, 2 * pairs], role: scratch}

source: convlayer/half.cu
defines: {ROWS: ceil(out_height / bands), GROUP: 2 * pairs}
launches:
  - kernel: pack_weights<__half>
    grid: [ceil(groups * terms * 2 * pairs / 256)]
    block: [256]
    args: [weights, packed]
  - kernel: convlayer_half
    grid: [ceil(batch * bands * out_width / 128) * groups]
    block: [128]
    args: [image, packed, out, batch]
