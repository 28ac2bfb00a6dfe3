"""The reference answer of `conv1d`."""

import numpy as np
from numpy.typing import NDArray

_DIRECT_WIDTH = 256  # up to here plain sums are as fast as transforms
_LEAST_POINTS = 2**16


def reference(signal: NDArray[np.floating], mask: NDArray[np.floating]) -> NDArray[np.float64]:
    """In float64, whose roundings vanish in float32 even by way of a transform."""
    width = len(mask)
    padded = np.pad(signal.astype(np.float64), (width // 2, (width - 1) // 2))
    weights = mask.astype(np.float64)
    if width <= _DIRECT_WIDTH:
        return np.correlate(padded, weights)

    points = max(_LEAST_POINTS, 4 << width.bit_length())
    kept = points - width + 1
    spectrum = np.fft.rfft(weights, points).conj()
    out = np.empty(len(signal))
    for left in range(0, len(out), kept):
        part = out[left : left + kept]
        stretch = np.fft.rfft(padded[left : left + points], points)
        part[:] = np.fft.irfft(stretch * spectrum, points)[: len(part)]
    return out
