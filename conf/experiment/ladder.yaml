description: Every rung from the textbook convolution layer to the fastest, on both of lenet's layers
workload: convlayer

hydra:
  sweeper:
    params:
      layer: 1,2
      variant: basic,tiled,constant,unrolled,im2col,fused,register,tree,atomic,half,tensor,fft,tuned,cudnn,cudnn_tf32
      layout: nchw,nhwc
