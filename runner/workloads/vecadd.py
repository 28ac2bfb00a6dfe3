"""The files, the reference and the library call of `vecadd`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from runner.workloads.lab_files import Case, expected_output, locate, read_vector


def load(folder: Path) -> Case:
    first, second = locate(folder, "input0.raw", "a"), locate(folder, "input1.raw", "b")
    a, b = read_vector(first), read_vector(second)
    reason = f"{first.name} has {len(a):,}"
    if len(b) != len(a):
        raise ValueError(f"{second}: it has {len(b):,} numbers, but {reason}")
    return {"a": a, "b": b, **expected_output(folder, len(a), reason)}


def reference(a: NDArray[np.float32], b: NDArray[np.float32]) -> NDArray[np.float32]:
    return a + b


def by_cupy(a: object, b: object, out: object) -> None:
    if isinstance(a, np.ndarray):
        raise NotImplementedError("CuPy needs an NVIDIA GPU")
    import cupy

    cupy.add(cupy.asarray(a), cupy.asarray(b), out=cupy.asarray(out))
