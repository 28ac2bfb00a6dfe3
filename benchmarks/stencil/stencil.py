"""The reference that both tools are given."""

import numpy as np
from numpy.typing import NDArray

ROWS = 32  # at a time, so that the temporaries stay in cache


def reference(field: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[np.float32]:
    padded, out = np.pad(field, 2), np.zeros_like(field)
    for top in range(0, len(field), ROWS):
        block = out[top : top + ROWS]
        for (y, x), weight in np.ndenumerate(weights):
            block += weight * padded[top + y : top + y + len(block), x : x + field.shape[1]]
    return out
