"""What the command line and Python callers share. Each function imports its own layers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runner.records.device import DeviceInfo
from runner.records.result import Result, Summary
from runner.records.space import Plan, Point
from runner.sweep.listener import Listener

if TYPE_CHECKING:
    from runner.plan import Request
    from runner.records.job import Job
    from runner.sweep.pool import Pool
    from runner.sweep.strategy import Strategy


@dataclass(frozen=True)
class _Work:
    """A new sweep, a replay or a resumed sweep: they differ only in this."""

    plan: Plan
    db: str | None
    made: Sequence[tuple[Point, Result]] = ()  # the runs that a resumed sweep has, in order
    points: Sequence[Point] | None = None  # a replay runs these, however they were first chosen


def _choose(work: _Work, remark: Callable[[str], None]) -> "tuple[Strategy, Pool]":
    """Which points are run, and where. The caller closes the pool."""
    from runner.sweep.grid import grid_points
    from runner.sweep.pool import open_pool
    from runner.sweep.strategy import Listed

    if work.points is None and work.plan.space.options.search != "grid":
        from runner.sweep.search import open_search

        search = open_search(work.plan.space, work.db, work.made, remark)
        return search, open_pool(work.plan, remark)
    points = grid_points(work.plan.space, remark) if work.points is None else work.points
    done = {point for point, _ in work.made}
    strategy = Listed([point for point in points if point not in done])
    return strategy, open_pool(work.plan, remark)


def run_sweep(request: "Request", db: str | None, command: str, listener: Listener) -> Summary:
    """Whatever is refused is refused before the store is opened."""
    from runner.plan import plan
    from runner.store import open_store
    from runner.sweep.loop import Sweep
    from runner.sweep.provenance import provenance

    planned = plan(request)
    strategy, pool = _choose(_Work(planned, db), listener.remark)
    with closing(pool), open_store(db, create=True, remark=listener.remark) as store:
        sweep_id = store.begin_sweep(planned, provenance(command))
        return Sweep(sweep_id, planned.space, store, listener).run(strategy, pool)


def dry_run(request: "Request", listener: Listener) -> Iterator["Job"]:
    from runner.plan import plan
    from runner.sweep.grid import grid_points

    space = plan(request).space
    if space.options.search != "grid":
        from runner.sweep.search import preview

        examples = preview(space, listener.remark)
        listener.remark("a search chooses its jobs as it goes: these are examples")
        return map(space.job, examples)
    return map(space.job, grid_points(space, listener.remark))


def devices() -> list[DeviceInfo]:
    from runner.devices.choice import all_devices

    return all_devices()
