"""The standard inputs of `conv2d`, and its reference answer."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_BLOCK_ELEMENTS = 2**20  # of unrolled windows or of outputs: 8 MB, so the result is all that counts


def image(shape: tuple[int, int, int]) -> NDArray[np.int64]:
    c, x, y = np.indices(shape, dtype=np.int64, sparse=True)
    return c * (x + y)


def weights(shape: tuple[int, int, int, int]) -> NDArray[np.int64]:
    k, c, i, j = np.indices(shape, dtype=np.int64, sparse=True)
    return (c + k) * (i + j)


def reference(image: NDArray[np.floating], weights: NDArray[np.floating]) -> NDArray[np.float64]:
    """The convolution in float64, as a matrix product for each block of pixels."""
    _, height, width = image.shape
    filters, _, mask_width, _ = weights.shape
    halo = (mask_width // 2, mask_width // 2)
    padded = np.pad(image.astype(np.float64, copy=False), ((0, 0), halo, halo))
    windows = sliding_window_view(padded, (height, width), axis=(1, 2))  # [c, i, j, x, y]
    flipped = weights[:, :, ::-1, ::-1].astype(np.float64)

    pixels = max(1, _BLOCK_ELEMENTS // max(filters, flipped[0].size))
    rows, columns = max(1, pixels // width), min(pixels, width)
    out = np.empty((filters, height, width))
    for top in range(0, height, rows):
        for left in range(0, width, columns):
            block = np.s_[..., top : top + rows, left : left + columns]
            out[block] = np.tensordot(flipped, windows[block], axes=3)
    return out
