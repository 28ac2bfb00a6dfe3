description: CuPy's ndimage.correlate

call: runner.workloads.conv3d:correlate_with_cupy
