"""The standard inputs, the files and the reference of `reduce`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from runner.workloads.lab_files import Case, expected_output, locate, read_vector


def signs(shape: tuple[int], seed: int) -> NDArray[np.int8]:
    """Random ±1. Any sum of them is a small integer, so float32 adds them exactly in any order."""
    (count,) = shape
    words = np.random.PCG64(seed).random_raw(-(-count // 64)).astype("<u8")
    return 2 * np.unpackbits(words.view(np.uint8), count=count).view(np.int8) - 1


def summands(path: Path) -> Case:
    """A file's vector, with the parameters from which its tolerance follows."""
    values = read_vector(path)
    spread = float(f"{values.std(dtype=np.float64):.2g}")
    return {"values": values, "inputs": "files", "spread": spread}


def load(folder: Path) -> Case:
    case = summands(locate(folder, "input0.raw", "values"))
    return case | expected_output(folder, 1, "a sum is one number")


def reference(values: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.array([values.sum(dtype=np.float64)])
