"""What a sweep is after (`objective`), and what a search may spend on it (`budget`)."""

import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from runner.records.errors import RefusedError
from runner.records.expressions import Scalar

ENERGY_METRIC = "energy_j"
DEFAULT_RUNS = 100
MAX_RUNS = 1_000_000
SEARCH_CUTOFF = 1.5  # far past any noise, so that a possible winner is always sampled in full
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600}


@dataclass(frozen=True)
class Objective:
    metric: str | None = None  # None is the time
    more_is_better: bool = False

    @classmethod
    def parse(cls, text: str | None) -> "Objective":
        found = re.fullmatch(r"(?:(min|max):)?\s*([^:]+)", (text or "time").strip())
        if not found:
            raise RefusedError(
                f"cannot be {text!r}. Write time, energy, a metric's name, or max:NAME where "
                "more is better"
            )
        metric = {"time": None, "energy": ENERGY_METRIC}.get(found[2], found[2])
        return cls(metric, found[1] == "max")

    def value(self, median_ms: float | None, metrics: Mapping[str, float]) -> float | None:
        """A run without a time has failed or was sanitized, and so has no value."""
        value = metrics.get(self.metric) if self.metric and median_ms is not None else median_ms
        return value if value is not None and math.isfinite(value) else None

    def cost(self, median_ms: float | None, metrics: Mapping[str, float]) -> float:
        """Less is better, and a run without a value is worst."""
        value = self.value(median_ms, metrics)
        return math.inf if value is None else -value if self.more_is_better else value

    def shows(self, metric: str) -> bool:
        """Whether a sweep's table has it. Other dotted names are the runner's own details."""
        return metric == self.metric or "." not in metric or metric.startswith("step.")

    def __str__(self) -> str:
        return f"the {'most' if self.more_is_better else 'least'} {self.metric or 'time'}"


TIME = Objective()


@dataclass(frozen=True)
class Budget:
    runs: int = MAX_RUNS
    seconds: float = math.inf

    @classmethod
    def parse(cls, given: float | str | None) -> "Budget":
        text = str(DEFAULT_RUNS if given is None else given).strip().lower()
        found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(s|m|min|h)?", text)
        amount = float(found[1]) if found else 0.0
        if found and found[2] and 0 < amount < math.inf:
            return cls(seconds=amount * _SECONDS[found[2]])
        if 1 <= amount <= MAX_RUNS and amount.is_integer():
            return cls(runs=int(amount))
        raise RefusedError(
            f"cannot be {given!r}. Write a number of runs from 1 to {MAX_RUNS:,}, "
            "or a time such as 90s, 10m or 2h"
        )

    @property
    def is_time(self) -> bool:
        return self.seconds < math.inf

    def __str__(self) -> str:
        return (
            f"{self.seconds:g} s" if self.is_time else f"{self.runs:,} run{'s' * (self.runs > 1)}"
        )


@dataclass(frozen=True)
class Precedent:
    """An earlier run of a kernel, on any device and problem."""

    workload: str
    variant: str
    params: Mapping[str, Scalar]
    group: Hashable  # equal for runs whose costs compare
    cost: float
