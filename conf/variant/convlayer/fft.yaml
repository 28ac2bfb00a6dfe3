description: Overlap-add of tiles that are convolved by FFT in shared memory
fft_size: 32 # along each edge

require: ["fft_size in (8, 16, 32, 64)"]
derived:
  span: min(mask_width, fft_size // 2) # a wider mask is cut into parts
  parts: ceil(mask_width / span) ** 2
  step: fft_size - span + 1
  planes: min(channels, max(1, 4096 // fft_size ** 2))
  threads: min(256, fft_size ** 2 // 2)

arrays:
  spectra:
    dtype: complex64
    shape: [parts, channels, ceil(filters / 2), fft_size ** 2]
    role: scratch

source: convlayer/fft.cu
defines: {SIZE: fft_size, SPAN: span, PLANES: planes, THREADS: threads}
launches:
  - zero: out
  - kernel: transform_weights
    grid: [ceil(filters / 2), channels, parts]
    block: [threads]
    args: [weights, spectra]
  - kernel: convlayer_fft
    grid: [batch * ceil(height / step) * ceil(width / step), ceil(channels / planes), parts]
    block: [threads]
    shared_bytes: 8 * (planes + 1) * fft_size ** 2
    args: [image, spectra, out]
