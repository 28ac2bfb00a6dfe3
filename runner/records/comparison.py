"""Two sweeps, side by side."""

from typing import Literal

from runner.records.recipe import Record
from runner.records.result import Result, SweepRow

DEFAULT_THRESHOLD = 0.02  # ten times what repeats of a kernel of over 0.1 ms differ by

Verdict = Literal["faster", "slower", "same", "unclear", "broken", "mended"]
Likeness = Literal["identical", "within tolerance", "different"]


class Pair(Record, frozen=True):
    """One configuration in both sweeps. What is said of it is said of `after`."""

    before: Result
    after: Result
    change: float | None  # of the median: 0.05 is 5% slower
    verdict: Verdict | None  # None where both have failed, or both were skipped
    output: Likeness | None  # None where one of them has none


class Difference(Record, frozen=True):
    """Of the environments, such as the driver's version."""

    name: str
    before: str
    after: str


class Comparison(Record, frozen=True):
    before: SweepRow
    after: SweepRow
    threshold: float
    pairs: list[Pair]
    only_before: list[Result]
    only_after: list[Result]
    environment: list[Difference]
