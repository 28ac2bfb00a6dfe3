"""What the labs' folders of vectors have in common."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.workloads.text_numbers import read_counted

Case = dict[str, NDArray[Any] | float | str]


def read_vector(path: Path) -> NDArray[np.float32]:
    vector = read_counted(path, 1, np.float32)
    if not vector.size:
        raise ValueError(f"{path}: its count is 0, but a vector needs an element")
    return vector


def expected_output(folder: Path, length: int, reason: str) -> Case:
    """Empty where the case has no `output.raw`, and is judged by the reference."""
    path = folder / "output.raw"
    if not path.exists():
        return {}
    out = read_counted(path, 1, np.float32)
    if len(out) != length:
        raise ValueError(f"{path}: it has {len(out):,} numbers, but {reason}")
    return {"out": out}
