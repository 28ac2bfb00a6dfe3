description: Unrolls a piece of the batch into a matrix, then multiplies it by the weights
tile: 16
piece_megabytes: 256 # unrolled at a time; the whole of layer 1 would be 12.5 GB

derived:
  piece: max(1, min(batch, 65535, floor(piece_megabytes * 2 ** 20 / (4 * terms * pixels))))

arrays:
  unrolled: {dtype: float32, shape: [piece, terms, pixels], role: scratch}

source: convlayer/im2col.cu
defines: {TILE: tile}
launches:
  - repeat: ceil(batch / piece)
    launches:
      - kernel: unroll
        grid: [ceil(channels * pixels / 256), "min(piece, batch - index * piece)"]
        block: [256]
        args: [image, unrolled, index * piece]
      - kernel: multiply
        grid: [ceil(pixels / tile), ceil(filters / tile), "min(piece, batch - index * piece)"]
        block: [tile, tile]
        args: [weights, unrolled, out, index * piece]
