"""The standard matrix, the files, the reference and the other formats of `spmv`."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.workloads.lab_files import Case, expected_output, read_vector
from runner.workloads.text_numbers import read_counted

Indices = NDArray[np.int32]
Floats = NDArray[np.float32]

_BLOCK_ROWS = 2**14


def row_starts(rows: int, entries: int, seed: int) -> NDArray[np.uint64]:
    """Cuts the entries at random, which makes many short rows, some empty and a few long ones."""
    cuts = np.random.PCG64(seed).random_raw(rows + 1) % np.uint64(entries + 1)
    cuts[0], cuts[-1] = 0, entries
    return np.sort(cuts)


def load(folder: Path) -> Case:
    starts = read_counted(folder / "row.raw", 1, np.int32)
    column_of = read_counted(folder / "col.raw", 1, np.int32)
    values = read_counted(folder / "data.raw", 1, np.float32)
    x = read_vector(folder / "vec.raw")
    if len(values) != len(column_of):
        cause = f"it has {len(values):,} numbers, but col.raw has {len(column_of):,}"
        raise ValueError(f"{folder / 'data.raw'}: {cause}")
    _check_starts(folder / "row.raw", starts, len(values))
    _check_columns(folder / "col.raw", column_of, len(x))
    rows = len(starts) - 1
    magnitude = reference(starts, column_of, np.abs(values), np.abs(x)).max()
    return {
        "row_starts": starts,
        "column_of": column_of,
        "values": values,
        "x": x,
        "rows": rows,
        "row_length": len(values) / rows,
        "magnitude": float(f"{magnitude:.2g}"),
        **expected_output(folder, rows, f"row.raw describes {rows:,} rows"),
    }


def _check_starts(path: Path, starts: Indices, entries: int) -> None:
    if len(starts) < 2:
        raise ValueError(f"{path}: it needs the start of each row, and the end of the last")
    if starts[0] != 0:
        raise ValueError(f"{path}: the first row must start at 0, not at {starts[0]}")
    if (backwards := starts[1:] < starts[:-1]).any():
        row = backwards.argmax()
        raise ValueError(f"{path}: row {row} starts at {starts[row]} but ends at {starts[row + 1]}")
    if starts[-1] != entries:
        raise ValueError(
            f"{path}: the last row ends at {starts[-1]}, but there are {entries} entries"
        )


def _check_columns(path: Path, column_of: Indices, columns: int) -> None:
    if (outside := (column_of < 0) | (column_of >= columns)).any():
        entry = outside.argmax()
        raise ValueError(
            f"{path}: entry {entry} is in column {column_of[entry]}, "
            f"but vec.raw has only columns 0 to {columns - 1}"
        )


def reference(
    row_starts: Indices, column_of: Indices, values: Floats, x: Floats
) -> NDArray[np.float64]:
    out = np.zeros(len(row_starts) - 1)
    for top in range(0, len(out), _BLOCK_ROWS):
        starts = row_starts[top : top + _BLOCK_ROWS + 1]
        entries = slice(starts[0], starts[-1])
        products = values[entries].astype(np.float64) * x[column_of[entries]]
        filled = np.flatnonzero(np.diff(starts))
        out[top + filled] = np.add.reduceat(products, starts[filled] - starts[0])
    return out


def jagged_diagonals(
    row_starts: Indices, column_of: Indices, values: Floats
) -> dict[str, NDArray[Any]]:
    lengths = np.diff(row_starts)
    order = np.argsort(-lengths, kind="stable")
    longer_than = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
    starts = np.concatenate(([0], np.cumsum(longer_than))).astype(np.int32)

    diagonal = np.repeat(np.arange(len(longer_than), dtype=np.int32), longer_than)
    rank = np.arange(len(values), dtype=np.int32) - starts[diagonal]
    entry = row_starts[order][rank] + diagonal
    return {
        "jds_rows": order,
        "jds_lengths": lengths[order],
        "jds_starts": starts,
        "jds_columns": column_of[entry],
        "jds_values": values[entry],
    }


def by_cusparse(
    row_starts: object,
    column_of: object,
    values: object,
    x: object,
    out: object,
    rows: int,
    columns: int,
) -> None:
    if isinstance(x, np.ndarray):
        raise NotImplementedError("cuSPARSE needs an NVIDIA GPU")
    import torch

    *parts, vector, result = (
        torch.as_tensor(a, device="cuda") for a in (row_starts, column_of, values, x, out)
    )
    with warnings.catch_warnings(action="ignore"):
        matrix = torch.sparse_csr_tensor(*parts, size=(rows, columns), check_invariants=False)
    torch.addmv(result, matrix, vector, beta=0, out=result)
