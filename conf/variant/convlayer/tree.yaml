description: Threads share out the channels, and add their sums in a tree in shared memory
block: 256

derived:
  lanes: min(2 ** ceil(log2(channels)), 8) # threads for each output
  span: ceil(block / lanes)

source: convlayer/tree.cu
defines: {LANES: lanes, SPAN: span}
constants: {weights: weights}
launches:
  - kernel: convlayer_tree
    grid: [ceil(batch * pixels / span), filters]
    block: [span, lanes]
    args: [image, out, batch]
