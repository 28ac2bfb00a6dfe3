"""The files and the reference of `scan`. Its standard inputs are those of `reduce`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from runner.workloads.lab_files import Case, expected_output, locate
from runner.workloads.reduce import summands


def load(folder: Path) -> Case:
    path = locate(folder, "input.raw", "values")
    case = summands(path)
    count = np.size(case["values"])
    return case | expected_output(folder, count, f"{path.name} has {count:,}")


def reference(values: NDArray[np.float32]) -> NDArray[np.float64]:
    sums = values.astype(np.float64)
    return np.cumsum(sums, out=sums)
