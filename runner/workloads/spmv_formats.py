"""The layouts that variants of `spmv` derive from compressed rows, before any timing."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.workloads.spmv import Floats, Indices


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


def sorted_bands(
    row_starts: Indices, column_of: Indices, values: Floats, band_rows: int
) -> dict[str, NDArray[Any]]:
    """Each band's entries in the order of their columns, with rows counted from its top."""
    rows = np.empty(len(values), np.uint16)
    columns, ordered = np.empty_like(column_of), np.empty_like(values)

    def sort(top: int) -> None:
        starts = row_starts[top : top + band_rows + 1]
        band = slice(starts[0], starts[-1])
        # Sorting each column with its position attached is several times faster than `argsort`.
        keys = np.sort(column_of[band].astype(np.int64) << 32 | np.arange(starts[-1] - starts[0]))
        order = keys & 0xFFFFFFFF
        rows[band] = np.arange(len(starts) - 1, dtype=np.uint16).repeat(np.diff(starts))[order]
        columns[band], ordered[band] = keys >> 32, values[band][order]

    with ThreadPoolExecutor() as pool:
        list(pool.map(sort, range(0, len(row_starts) - 1, band_rows)))
    return {"sorted_rows": rows, "sorted_columns": columns, "sorted_values": ordered}
