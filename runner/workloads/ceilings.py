"""The reference answer of `ceilings`, and the mark by which a report finds its runs."""

import numpy as np
from numpy.typing import NDArray


def reference(x: NDArray[np.floating], links: int) -> NDArray[np.floating]:
    return x + links


def mark(ceiling: str) -> dict[str, float]:
    return {f"ceiling.{ceiling}": 1}
