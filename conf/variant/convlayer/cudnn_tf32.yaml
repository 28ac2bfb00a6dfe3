description: cuDNN on the tensor cores, at the precision of `tensor`
layout: nchw # or nhwc, converted before the clock starts

precision: tf32
tolerance: {rtol: 2 ** -9, atol: 2 ** -8 * sqrt(terms)}
derived: {tf32: 1}

arrays:
  by: layout
  nchw: {}
  nhwc:
    image_nhwc: {dtype: float32, shape: [batch, height, width, channels]}
    weights_nhwc: {dtype: float32, shape: [filters, mask_width, mask_width, channels]}

prepare: {by: layout, nchw: null, nhwc: "runner.workloads.convlayer_cudnn:channels_last"}
call: runner.workloads.convlayer_cudnn:${layout}
