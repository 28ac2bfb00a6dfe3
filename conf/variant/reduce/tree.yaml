description: A tree in shared memory for each block, and one atomic addition
block: 256

require: [block >= 1, block & (block - 1) == 0]

source: reduce/tree.cu
defines: {BLOCK: block}
launches:
  - zero: out
  - kernel: reduce_tree
    grid: [ceil(n / (2 * block))]
    block: [block]
    args: [values, out, n]
