description: CuPy's fftconvolve

arrays:
  flipped: {dtype: float32, shape: [mask_width]}

flops: transform_flops
tolerance: {atol: transform_error}
prepare: runner.workloads.conv1d_libraries:flip
call: runner.workloads.conv1d_libraries:fftconvolve
