"""`timing.clock=device`: the GPU's own timestamps of its work, from CUPTI."""

import bisect
import contextlib
import functools
import itertools
import statistics
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from runner.records.errors import RefusedError, SkippedError

_FIX = "Install it with 'python -m pip install cupti-python', or the extra 'cupti'"
_LOST = "CUPTI lost a timestamp. Is another profiler running?"
_CALLS = ("RUNTIME", "DRIVER")
_WORK = ("CONCURRENT_KERNEL", "MEMCPY", "MEMCPY2", "MEMSET")
_BUFFER_BYTES = 1 << 20
_FORCED = 1  # CUPTI_ACTIVITY_FLAG_FLUSH_FORCED
_EMPTY_KERNELS = 16

RunEmpty = Callable[[int], None]
"""Waits for all work, then has the GPU run so many empty kernels back to back, and waits again."""


@dataclass(frozen=True)
class Mark:
    """A moment on the host. Between two lies all the work that was queued, on whatever stream."""

    trace: "Trace"
    ns: int
    native: Any  # the event, for other streams to wait on

    def ms_since(self, start: Any) -> float:
        return self.trace.ms_between(start.ns, self.ns)


class _Work(NamedTuple):
    queued_ns: int
    start_ns: int = 0
    end_ns: int = 0
    ours: bool = False  # queued by the thread that makes the marks


class Trace:
    """CUPTI gives each piece of work the number of the call that queued it.

    It stamps a kernel's start once the GPU has set the kernel up. Work counts from before that,
    as it does in Nsight Compute, so that a sample's first kernel costs what its later ones do.
    """

    def __init__(self, run_empty: RunEmpty) -> None:
        self._run_empty = run_empty
        self._thread = threading.get_ident() % 2**32  # as CUPTI numbers it
        self._lock = threading.Lock()  # records also arrive on a thread of CUPTI's
        self._calls: dict[int, tuple[int, bool]] = {}
        self._unplaced: list[tuple[int, int, int]] = []  # each with its call's number
        self._work: list[_Work] = []
        self._marks_ns: list[int] = []
        self._stale = False

    def mark(self, event: Any) -> Mark:
        self._stale = True
        self._marks_ns.append(_cupti().get_timestamp())
        return Mark(self, self._marks_ns[-1], event)

    def note(self, records: list[Any]) -> None:
        calls = {getattr(_cupti().ActivityKind, name) for name in _CALLS}
        with self._lock:
            for record in records:
                if record.kind in calls:
                    ours = record.thread_id == self._thread
                    self._calls[record.correlation_id] = (record.start, ours)
                else:
                    self._unplaced.append((record.correlation_id, record.start, record.end))

    def ms_between(self, first_ns: int, last_ns: int) -> float:
        """What another thread queues late, up to the next mark, counts too."""
        if self._stale:
            self._collect()
        later = bisect.bisect_right(self._marks_ns, last_ns)
        next_ns = self._marks_ns[later] if later < len(self._marks_ns) else sys.maxsize
        low, high = (bisect.bisect_left(self._work, _Work(ns)) for ns in (first_ns, next_ns))
        work = [each for each in self._work[low:high] if each.queued_ns < last_ns or not each.ours]
        if not work:
            return 0.0
        return (max(each.end_ns for each in work) - min(each.start_ns for each in work)) / 1e6

    def _collect(self) -> None:
        asked_ns = _cupti().get_timestamp()
        self._run_empty(_EMPTY_KERNELS)
        _cupti().activity_flush_all(_FORCED)
        work = self._placed()
        set_up_ns = _pause_ns([each for each in work if each.ours and each.queued_ns >= asked_ns])
        self._work += (each._replace(start_ns=each.start_ns - set_up_ns) for each in work)
        self._work.sort()
        self._stale = False

    def _placed(self) -> list[_Work]:
        work = []
        with self._lock:
            for call, start_ns, end_ns in self._unplaced:
                queued_ns, ours = self._calls.get(call, (start_ns, False))
                if start_ns and end_ns:
                    work.append(_Work(queued_ns, start_ns, end_ns, ours))
                elif ours:  # another thread's may have been queued since we waited
                    raise SkippedError(_LOST)
            self._unplaced.clear()
            self._calls.clear()
        return sorted(work)


def _pause_ns(in_a_row: list[_Work]) -> int:
    """The mean of the middle half, which is finer than the GPU's timer and ignores a stall."""
    if len(in_a_row) < _EMPTY_KERNELS:
        raise SkippedError(_LOST)
    pauses = sorted(later.start_ns - each.end_ns for each, later in itertools.pairwise(in_a_row))
    quarter = len(pauses) // 4
    return max(0, round(statistics.fmean(pauses[quarter:-quarter])))


_traces: list[Trace] = []  # the one that is being made, if any


@contextlib.contextmanager
def tracing(run_empty: RunEmpty) -> Iterator[None]:
    """Marks must be read inside the block."""
    cupti = _cupti()
    kinds = [getattr(cupti.ActivityKind, name) for name in (*_CALLS, *_WORK)]
    _traces.append(Trace(run_empty))
    try:
        try:
            cupti.activity_register_callbacks(lambda: (_BUFFER_BYTES, 0), _receive)
            for kind in kinds:
                cupti.activity_enable(kind)
        except cupti.cuptiError as error:
            raise SkippedError(f"timing.clock=device: CUPTI cannot trace here: {error}") from None
        yield
    finally:
        with contextlib.suppress(cupti.cuptiError):  # after a kernel's fault
            for kind in kinds:
                cupti.activity_disable(kind)
            cupti.activity_flush_all(_FORCED)
        _traces.clear()


def mark_now(event: Any) -> Mark | None:
    """None unless a trace is being made."""
    return _traces[0].mark(event) if _traces else None


def _receive(records: list[Any]) -> None:
    for trace in _traces:
        trace.note(records)


@functools.cache
def _cupti() -> Any:
    try:
        from cupti import cupti
    except ImportError:
        raise RefusedError(f"timing.clock=device needs CUPTI's Python package. {_FIX}") from None
    return cupti
