"""Counts the processes on a GPU that take no turns, and so may disturb a time."""

import math
import time
from collections.abc import Callable

PERIOD_S = 0.5  # the driver's list is too slow to read for every job
_DOUBTS = 2
_DOUBT_S = 0.15  # a worker that has just been killed stays on the list for about 0.1 s


class Strangers:
    """Subtracts one count from another. In a container the driver's process ids are not ours."""

    def __init__(self, processes: Callable[[], int], workers: Callable[[], int]) -> None:
        self._processes = processes
        self._workers = workers
        self._count: int | None = None
        self._counted_at = -math.inf

    def count(self) -> int | None:
        """None where the driver lists nobody, not even us."""
        if time.monotonic() - self._counted_at >= PERIOD_S:
            count = self._look()
            for _ in range(_DOUBTS):
                if count and count > (self._count or 0):
                    time.sleep(_DOUBT_S)
                    count = min(count, self._look() or 0)
            self._count, self._counted_at = count, time.monotonic()
        return self._count

    def _look(self) -> int | None:
        processes = self._processes()
        return max(processes - self._workers(), 0) if processes else None
