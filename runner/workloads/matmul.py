"""The file format of `matmul`, its reference answer, and cuBLAS."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from runner.workloads.text_numbers import read_counted

_BLOCK = 2048  # rows and columns widened to float64 at a time: 32 MB, and full speed for BLAS


def load(folder: Path) -> dict[str, NDArray[np.float32]]:
    a, b = _matrix(folder / "input0.raw"), _matrix(folder / "input1.raw")
    if a.shape[1] != b.shape[0]:
        raise ValueError(
            f"the shapes do not fit together: input0.raw has {a.shape[1]} columns, "
            f"but input1.raw has {b.shape[0]} rows"
        )
    if not (folder / "output.raw").exists():
        return {"a": a, "b": b}
    c = _matrix(folder / "output.raw")
    if c.shape != (a.shape[0], b.shape[1]):
        raise ValueError(
            f"the shapes do not fit together: output.raw is {c.shape[0]} × {c.shape[1]}, "
            f"but the product of the inputs is {a.shape[0]} × {b.shape[1]}"
        )
    return {"a": a, "b": b, "c": c}


def _matrix(path: Path) -> NDArray[np.float32]:
    matrix = read_counted(path, 2, np.float32)
    if matrix.size == 0:
        raise ValueError(f"{path}: a matrix needs at least one row and one column")
    return matrix


def reference(a: NDArray[np.float32], b: NDArray[np.float32]) -> NDArray[np.float64]:
    (m, k), n = a.shape, b.shape[1]
    c = np.zeros((m, n))
    for terms in _blocks(k):
        for columns in _blocks(n):
            right = b[terms, columns].astype(np.float64)
            for rows in _blocks(m):
                c[rows, columns] += a[rows, terms].astype(np.float64) @ right
    return c


def _blocks(length: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, length, _BLOCK)]


def cublas(a: object, b: object, c: object) -> None:
    if isinstance(a, np.ndarray):
        raise NotImplementedError("cuBLAS needs an NVIDIA GPU")
    import torch

    if not torch.cuda.is_available():
        raise NotImplementedError("this build of PyTorch has no cuBLAS for this GPU")
    left, right, out = (torch.as_tensor(array, device="cuda") for array in (a, b, c))
    # The setting is global, and another variant in this worker may have changed it.
    settings = torch.backends.cuda.matmul
    allowed, settings.allow_tf32 = settings.allow_tf32, False
    try:
        torch.mm(left, right, out=out)
    finally:
        settings.allow_tf32 = allowed
