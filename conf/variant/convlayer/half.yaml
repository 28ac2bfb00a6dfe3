description: Register tiling in FP16, two filters to an instruction

precision: float16
# Each of n additions in FP16 rounds a sum of about √n to 11 bits, and the errors walk at random.
tolerance: {rtol: 2 ** -7, atol: 3 * 2 ** -10 * (sqrt(planes) * mask_width + 2) * sqrt(terms)}

derived:
  planes: max(1, min(channels, 256 // mask_width ** 2)) # summed in FP16
  bands: ceil(out_height / (17 if planes == channels else 8))
  group: 8 if filters > 4 else 4
  groups: ceil(filters / group)

arrays:
  packed: {dtype: float16, shape: [groups, terms, group], role: scratch}

source: convlayer/half.cu
defines: {ROWS: ceil(out_height / bands), GROUP: group, PLANES: planes}
launches:
  - kernel: pack_weights<__half>
    grid: [ceil(groups * terms * group / 256)]
    block: [256]
    args: [weights, packed]
  - kernel: convlayer_half
    grid: [ceil(batch * bands * out_width / 128) * groups]
    block: [128]
    args: [image, packed, out, batch]
