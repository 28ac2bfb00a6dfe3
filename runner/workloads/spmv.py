"""The standard matrix, the files and the reference of `spmv`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from runner.workloads.lab_files import Case, expected_output, locate, read_array, read_vector

Indices = NDArray[np.int32]
Floats = NDArray[np.float32]

_BLOCK_ROWS = 2**14


def row_starts(rows: int, entries: int, seed: int) -> NDArray[np.uint64]:
    """Cuts the entries at random, which makes many short rows, some empty and a few long ones."""
    cuts = np.random.PCG64(seed).random_raw(rows + 1) % np.uint64(entries + 1)
    cuts[0], cuts[-1] = 0, entries
    return np.sort(cuts)


def load(folder: Path) -> Case:
    row_file, column_file = (
        locate(folder, "row.raw", "row_starts"),
        locate(folder, "col.raw", "column_of"),
    )
    value_file, x_file = locate(folder, "data.raw", "values"), locate(folder, "vec.raw", "x")
    starts, column_of = read_array(row_file, 1, np.int32), read_array(column_file, 1, np.int32)
    values, x = read_array(value_file, 1, np.float32), read_vector(x_file)
    if len(values) != len(column_of):
        cause = f"it has {len(values):,} numbers, but {column_file.name} has {len(column_of):,}"
        raise ValueError(f"{value_file}: {cause}")
    _check_starts(row_file, starts, len(values))
    _check_columns(column_file, column_of, len(x))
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
        **expected_output(folder, rows, f"{row_file.name} describes {rows:,} rows"),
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
            f"but the vector has only columns 0 to {columns - 1}"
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
