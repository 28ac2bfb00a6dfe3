"""Spaces with a known optimum for benchmarks/search.py: measured ones, and synthetic ones."""

import gzip
import itertools
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Values = tuple[int, ...]


@dataclass(frozen=True)
class Landscape:
    axes: dict[str, list[int]]
    ms: Callable[[Values], float]  # infinite for a run that fails
    best_ms: float
    require: tuple[str, ...] = ()
    block: tuple[str, ...] = ("1",)
    table: dict[Values, float] | None = None  # every allowed combination, where they are listed


def tabled(axes, table, require=(), block=("1",)) -> Landscape:
    return Landscape(axes, table.__getitem__, min(table.values()), require, block, table)


# They allow exactly the 4,362 combinations in the files.
CONVOLUTION_RULES = (
    "block_size_x * block_size_y <= 1024",
    "use_padding == 0 or block_size_x % 32 != 0",
    "use_padding == 0 or use_shmem != 0",
    "use_shmem == 0 or "
    "(block_size_x * tile_size_x + 14) * (block_size_y * tile_size_y + 14) < 12 * 1024",
)


def measured(path: Path) -> Landscape:
    """A Kernel Tuner cache file of the convolution."""
    cache = json.loads(gzip.decompress(path.read_bytes()))
    axes = {key: values for key, values in cache["tune_params"].items() if len(values) > 1}
    table = {
        tuple(row[key] for key in axes): row["time"] if isinstance(row["time"], float) else math.inf
        for row in cache["cache"].values()
    }
    return tabled(axes, table, CONVOLUTION_RULES, ("block_size_x", "block_size_y"))


def separable(seed: int) -> Landscape:
    """10⁹ points: nine bumpy bowls of very different depths, multiplied."""
    random, steps = np.random.default_rng(seed), np.linspace(0, 1, 10)
    bowls = [
        depth * ((steps - random.random()) ** 2 + 0.08 * random.standard_normal(10))
        for depth in random.permutation(np.geomspace(0.1, 2, 9))
    ]
    return Landscape(
        {f"p{number}": list(range(1, 11)) for number in range(9)},
        lambda values: math.exp(sum(b[v - 1] for b, v in zip(bowls, values, strict=True))),
        math.exp(sum(bowl.min() for bowl in bowls)),
    )


def interacting(seed: int) -> Landscape:
    """18,432 points: arbitrary effects of single values, pairs and triples, and a little noise."""
    random, shape = np.random.default_rng(seed), (8, 8, 6, 4, 3, 2, 2)
    logs = 0.03 * random.standard_normal(shape)
    for order, count, size in ((1, 7, 0.25), (2, 6, 0.15), (3, 3, 0.1)):
        groups = list(itertools.combinations(range(len(shape)), order))
        for group in random.permutation(groups)[:count]:
            extents = [n if axis in group else 1 for axis, n in enumerate(shape)]
            logs += size * random.standard_normal(extents)
    axes = {f"p{axis}": list(range(n)) for axis, n in enumerate(shape)}
    return tabled(axes, dict(zip(np.ndindex(shape), np.exp(logs).ravel().tolist(), strict=True)))


def cliffs(seed: int, small: bool = False) -> Landscape:
    """A caricature of a tiled kernel: reuse against occupancy, with spills, failed launches and a
    compiler's whims. 1,080 or 38,880 points before the rule."""
    random = np.random.default_rng(seed)
    axes = {
        "x": [8, 16, 32, 64, 128, 256] if small else [8, 16, 24, 32, 48, 64, 96, 128, 256],
        "y": [1, 2, 4, 8, 16] if small else [1, 2, 3, 4, 8, 16],
        "rows": [1, 2, 4] if small else [1, 2, 3, 4, 6, 8],
        "columns": [1, 2, 4] if small else [1, 2, 3, 4, 8],
        "unroll": [1] if small else [1, 2, 4, 8],
        "staged": [0, 1],
        "vector": [1, 2] if small else [1, 2, 4],
    }
    grids = np.meshgrid(*axes.values(), indexing="ij")
    x, y, rows, columns, unroll, staged, vector = grids
    threads, work = x * y, rows * columns
    whims = random.standard_normal((1, 1, *x.shape[2:]))
    registers = (20 + random.uniform(2, 6) * work + 3 * unroll * vector) * np.exp(0.15 * whims)
    shared = staged * 4 * (x * columns + 8) * (y * rows + 8)
    padded = 32 * np.ceil(threads / 32)
    limits = (65536 // (np.minimum(registers, 255) * padded), 98304 // (shared + 1), 2048 // padded)
    blocks = np.minimum(np.minimum.reduce(limits), 16)
    traffic = np.where(staged, 0.4 + 3 / (y * rows) + 3 / (x * columns), 0.5 + 2 / np.sqrt(work))
    traffic = traffic * np.where(x % 32, 1.4, 1) * np.where(columns % vector, 1.5, vector**-0.2)
    ms = np.maximum(random.uniform(0.5, 2) * traffic, 0.6 + 0.5 / np.sqrt(unroll * work))
    ms = ms * padded / threads * (1 + random.uniform(100, 500) / np.maximum(blocks * padded, 1))
    ms = ms * np.where(registers > 255, 4, 1) * np.exp(0.08 * random.standard_normal(whims.shape))
    ms = np.where(blocks < 1, math.inf, ms * np.exp(0.04 * random.standard_normal(x.shape)))
    allowed = threads <= 1024
    points = map(tuple, np.stack(grids, -1)[allowed].tolist())
    table = dict(zip(points, ms[allowed].tolist(), strict=True))
    return tabled(axes, table, ("x * y <= 1024",), ("x", "y"))


SYNTHETIC: dict[str, Callable[[int], Landscape]] = {
    "small cliffs": lambda seed: cliffs(seed, small=True),
    "cliffs": cliffs,
    "interacting": interacting,
    "separable": separable,
}
