description: cuDNN's own choice of its fastest float32 algorithm, through PyTorch
layout: nchw # or nhwc, converted before the clock starts

arrays:
  by: layout
  nchw: {}
  nhwc:
    image_nhwc: {dtype: float32, shape: [batch, height, width, channels]}
    weights_nhwc: {dtype: float32, shape: [filters, mask_width, mask_width, channels]}

prepare: {by: layout, nchw: null, nhwc: "runner.workloads.convlayer_cudnn:channels_last"}
call: runner.workloads.convlayer_cudnn:${layout}
