description: Overlap-save, with each transform in one block's shared memory

longest: 16384 # points in a transform
threads: 512

require:
  - longest >= 256

derived:
  fitting: min(longest, device.shared_bytes_per_block * 16 // (17 * 8))
  log_points: min(floor(log2(fitting)), max(10, ceil(log2(4 * mask_width))))
  points: 2 ** log_points
  # A mask that would leave under a quarter of each transform for outputs is applied in parts.
  parts: 1 if mask_width <= points * 3 // 4 else ceil(mask_width / (points // 2))
  span: ceil(mask_width / parts)
  block_threads: min(threads, points // 16)
  staged_bytes: 8 * (points + points // 16)

arrays:
  spectra: {dtype: complex64, shape: [parts, points], role: scratch}

flops: transform_flops
tolerance: {atol: transform_error}
source: conv1d/fft.cu
defines: {LOG_POINTS: log_points, THREADS: block_threads}
launches:
  - kernel: mask_spectra
    grid: [parts]
    block: [block_threads]
    shared_bytes: staged_bytes
    args: [mask, spectra, mask_width, span]
  - kernel: conv1d_fft
    grid: [ceil(n / (2 * (points - span + 1)))]
    block: [block_threads]
    shared_bytes: staged_bytes
    args: [signal, spectra, out, n, mask_width, span]
