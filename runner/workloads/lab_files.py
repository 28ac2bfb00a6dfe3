"""A lab's case keeps each array in a file of the lab's own, or else in ARRAY.npy."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from runner.workloads.text_numbers import read_counted

Case = dict[str, NDArray[Any] | float | str]


def locate(folder: Path, name: str, array: str) -> Path:
    own, numpy = folder / name, folder / f"{array}.npy"
    if own.exists() and numpy.exists():
        raise ValueError(f"{folder}: keep only one of {own.name} and {numpy.name}")
    return numpy if numpy.exists() else own


def read_array(path: Path, dimensions: int, dtype: DTypeLike) -> NDArray[Any]:
    """From a .npy file, or from text that begins with the shape."""
    if path.suffix != ".npy":
        return read_counted(path, dimensions, dtype)
    try:
        # Mapping checks the header against the file's size before any memory is taken.
        stored = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OverflowError) as error:
        raise ValueError(f"{path}: not a whole .npy file of numbers: {error}") from None
    if stored.ndim != dimensions or stored.dtype.kind not in "biuf":
        raise ValueError(
            f"{path}: expected a {dimensions}-dimensional array of {np.dtype(dtype)}, "
            f"but found {stored.dtype} of shape {list(stored.shape)}"
        )
    with np.errstate(all="ignore"):
        array = np.array(stored, dtype)
    fits = np.isfinite(array) if array.dtype.kind == "f" else array == stored
    if not fits.all():
        raise ValueError(f"{path}: {stored.flat[fits.argmin()]} is no finite {array.dtype}")
    return array


def npy_case(folder: Path, dimensions: int, **dtypes: DTypeLike) -> dict[str, NDArray[Any]]:
    """Empty unless the first array is a .npy file. The last is the output, and may be absent."""
    paths = {name: folder / f"{name}.npy" for name in dtypes}
    first, *_, output = paths
    if not paths[first].exists():
        return {}
    if not paths[output].exists():
        del paths[output]
    return {name: read_array(path, dimensions, dtypes[name]) for name, path in paths.items()}


def read_vector(path: Path) -> NDArray[np.float32]:
    vector = read_array(path, 1, np.float32)
    if not vector.size:
        raise ValueError(f"{path}: its count is 0, but a vector needs an element")
    return vector


def expected_output(folder: Path, length: int, reason: str) -> Case:
    """Empty where the case has no output file, and is judged by the reference."""
    path = locate(folder, "output.raw", "out")
    if not path.exists():
        return {}
    out = read_array(path, 1, np.float32)
    if len(out) != length:
        raise ValueError(f"{path}: it has {len(out):,} numbers, but {reason}")
    return {"out": out}
