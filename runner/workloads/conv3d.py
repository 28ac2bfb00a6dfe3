"""The files of `conv3d`, its reference answer, and CuPy's."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from runner.workloads.lab_files import npy_case
from runner.workloads.text_numbers import read_counted

_BLOCK_ELEMENTS = 2**17  # stays in a core's cache, yet outlasts the wait for Python's lock


def load(folder: Path) -> dict[str, NDArray[np.float32]]:
    if case := npy_case(folder, 3, volume=np.float32, mask=np.float32, out=np.float32):
        return case
    arrays = {
        "volume": _read_volume(folder / "input.dat"),
        "mask": _read_cube(folder / "kernel.dat"),
    }
    if (expected := folder / "output.dat").exists():
        arrays["out"] = _read_volume(expected)
    return arrays


def _read_volume(path: Path) -> NDArray[np.float32]:
    numbers = read_counted(path, 1, np.float32)
    extents, voxels = numbers[:3].tolist(), numbers[3:]
    if len(extents) < 3 or not all(extent >= 1 and extent.is_integer() for extent in extents):
        raise ValueError(f"{path} must give a depth, height and width after its count: {extents}")
    shape = [int(extent) for extent in extents]
    if math.prod(shape) != len(voxels):
        raise ValueError(f"{path} gives the shape {shape}, but has {len(voxels)} values after it")
    return voxels.reshape(shape)


def _read_cube(path: Path) -> NDArray[np.float32]:
    weights = read_counted(path, 1, np.float32)
    width = round(math.cbrt(len(weights)))
    if not width or width**3 != len(weights):
        raise ValueError(f"{path} has {len(weights)} weights, but a mask is a cube, such as 27")
    return weights.reshape(width, width, width)


def reference(volume: NDArray[np.float32], mask: NDArray[np.float32]) -> NDArray[np.float32]:
    """Summed in float64, a few planes at a time."""
    depth, height, width = volume.shape
    padded = np.pad(volume, (len(mask) // 2, (len(mask) - 1) // 2))
    planes = max(1, _BLOCK_ELEMENTS // (height * width))
    out = np.empty_like(volume)

    def add_block(front: int) -> None:
        block = padded[front : front + planes + len(mask) - 1].astype(np.float64)
        sums = np.zeros(out[front : front + planes].shape)
        for (i, j, k), weight in np.ndenumerate(mask):
            sums += block[i : i + len(sums), j : j + height, k : k + width] * weight
        out[front : front + planes] = sums

    with ThreadPoolExecutor() as pool:
        list(pool.map(add_block, range(0, depth, planes)))
    return out


def correlate_with_cupy(volume: object, mask: object, out: object) -> None:
    if isinstance(volume, np.ndarray):
        raise NotImplementedError("CuPy needs an NVIDIA GPU")
    import cupy
    import cupyx.scipy.ndimage

    cupyx.scipy.ndimage.correlate(
        cupy.asarray(volume), cupy.asarray(mask), output=cupy.asarray(out), mode="constant"
    )
