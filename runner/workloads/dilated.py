"""The files of `dilated`, and its reference answer."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.workloads.lab_files import npy_case
from runner.workloads.text_numbers import read_counted

_BLOCK_ELEMENTS = 2**17  # stays in a core's cache, yet outlasts the wait for Python's lock


def load(folder: Path) -> dict[str, NDArray[Any]]:
    if case := npy_case(folder, 2, image=np.int32, mask=np.int32, out=np.uint64):
        return case
    image = read_counted(folder / "input.in", 2, np.int32)
    mask = read_counted(folder / "kernel.in", 2, np.int32)
    if not mask.size:
        raise ValueError(f"{folder / 'kernel.in'} has no weights")
    if mask.shape[0] > image.shape[0] or mask.shape[1] > image.shape[1]:
        raise ValueError(
            f"{folder / 'kernel.in'} is {list(mask.shape)}, "
            f"which does not fit into input.in's {list(image.shape)}"
        )
    arrays: dict[str, NDArray[Any]] = {"image": image, "mask": mask}
    if (expected := folder / "output.in").exists():
        arrays["out"] = read_counted(expected, 2, np.uint64)
    return arrays


def reference(
    image: NDArray[np.int32], mask: NDArray[np.int32], dilation: int
) -> NDArray[np.uint64]:
    rows, columns = image.shape
    out = np.zeros((rows - mask.shape[0] + 1, columns - mask.shape[1] + 1), np.int64)
    height = max(1, _BLOCK_ELEMENTS // columns)

    def add_block(top: int) -> None:
        sums = out[top : top + height]
        products = np.empty(sums.shape, np.int32)
        for a, weights in enumerate(mask):
            band = image[(top + dilation * a + np.arange(len(sums))) % rows]
            twice = np.hstack((band, band))
            for b, weight in enumerate(weights):
                left = dilation * b % columns
                sums += np.multiply(twice[:, left : left + out.shape[1]], weight, out=products)

    with ThreadPoolExecutor() as pool:
        list(pool.map(add_block, range(0, len(out), height)))
    return out.view(np.uint64)
