"""The sweep of stencil.yaml in Kernel Tuner: peer.py BACKEND verify|trust [pilot]."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from kernel_tuner import tune_kernel
from stencil import reference

N = 4096
SPACE = {
    "block_size_x": [16, 32, 64, 128],
    "block_size_y": [1, 2, 4, 8],
    "tile_x": [1, 2, 3, 4],
    "tile_y": [1, 2, 3, 4],
}


def main(backend: str, checking: str, pilot: str = "") -> None:
    if backend == "CUPY":
        from kernel_tuner.backends import cupy

        # Version 1.5 stops at a GPU whose UUID holds a zero byte. It only wants it for its log.
        cupy.uuid = SimpleNamespace(UUID=lambda bytes: bytes.hex())
    random = np.random.default_rng(0)
    field, weights = random.random((N, N), np.float32), random.random((5, 5), np.float32)
    space = SPACE | {"tile_x": [2], "tile_y": [2]} if pilot else SPACE
    results, _ = tune_kernel(
        "stencil",
        Path(__file__).with_name("stencil.cu").read_text(),
        (N, N),
        [np.zeros_like(field), field, weights, np.int32(N)],
        space,
        grid_div_x=["block_size_x", "tile_x"],
        grid_div_y=["block_size_y", "tile_y"],
        answer=[reference(field, weights), None, None, None] if checking == "verify" else None,
        atol=1e-5,
        lang=backend,
        quiet=True,
    )
    samples = min(len(result["times"]) for result in results)
    print(len(results), samples, min(result["time"] for result in results))


if __name__ == "__main__":
    main(*sys.argv[1:])
