description: A thread for each output and channel, which adds its sum atomically
block: 256

source: convlayer/atomic.cu
constants: {weights: weights}
launches:
  - zero: out
  - kernel: convlayer_atomic
    grid: [ceil(batch * pixels / block), filters, channels]
    block: [block]
    args: [image, out, batch]
