"""Runs sweeps: new, replayed or resumed. Each function imports its own layers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runner.records.comparison import DEFAULT_THRESHOLD, Comparison
from runner.records.errors import RefusedError
from runner.records.result import Result, Summary
from runner.records.space import Plan, Point
from runner.sweeping.listener import Listener

if TYPE_CHECKING:
    from runner.plan import Request
    from runner.records.job import Job
    from runner.sweeping.pool import Pool
    from runner.sweeping.strategy import Strategy


@dataclass(frozen=True)
class _Work:
    """A new sweep, a replay or a resumed sweep: they differ only in this."""

    plan: Plan
    db: str | None
    resumed_id: int | None = None
    made: Sequence[tuple[Point, Result]] = ()  # the runs that a resumed sweep has, in order
    points: Sequence[Point] | None = None  # a replay runs these, however they were first chosen


def _choose(work: _Work, remark: Callable[[str], None]) -> "tuple[Strategy, Pool]":
    """Which points are run, and where. The caller closes the pool."""
    from runner.sweeping.grid import grid_points
    from runner.sweeping.pool import open_pool
    from runner.sweeping.strategy import Listed

    if work.points is None and work.plan.space.options.search != "grid":
        from runner.sweeping.search import open_search

        search = open_search(work.plan.space, work.db, work.resumed_id, work.made, remark)
        return search, open_pool(work.plan, remark)
    points = grid_points(work.plan.space, remark) if work.points is None else work.points
    done = {point for point, _ in work.made}
    strategy = Listed([point for point in points if point not in done])
    return strategy, open_pool(work.plan, remark)


def run_sweep(request: "Request", db: str | None, command: str, listener: Listener) -> Summary:
    from runner.sweeping.worker import worker_started_early

    with worker_started_early():
        from runner.plan import plan

        return run_plan(plan(request), db, command, listener)


def run_plan(plan: Plan, db: str | None, command: str, listener: Listener) -> Summary:
    return _run_new(_Work(plan, db), command, listener)


def _run_new(
    work: _Work, command: str, listener: Listener, replay_of: int | None = None
) -> Summary:
    """Whatever is refused is refused before the store is opened."""
    strategy, pool = _choose(work, listener.remark)
    with closing(pool):
        from runner.sweeping.provenance import provenance

        origin = ThreadPoolExecutor(1).submit(provenance, command)
        # Only now, so that a worker is starting, and git runs, while SQLAlchemy is imported.
        from runner.store import open_store
        from runner.sweeping.loop import Sweep

        with open_store(work.db, create=True, remark=listener.remark) as store:
            sweep_id = store.begin_sweep(work.plan, origin.result(), replay_of)
            with store.claim(sweep_id):
                return Sweep(sweep_id, work.plan.space, store, listener).run(strategy, pool)


def replay(
    sweep: str, db: str | None, command: str, listener: Listener, trust: bool = False
) -> tuple[Summary, Comparison]:
    from runner.analysis import verdicts
    from runner.store import open_store
    from runner.sweeping.stored_plans import for_replay, trusted_plan, with_data_found

    with open_store(db, create=False, remark=listener.remark) as store:
        original = store.sweep_id(sweep)
        planned = for_replay(trusted_plan(store, original, trust, listener.remark))
        if not (points := list(store.points_of(original))):
            advice = "" if store.sweep(original).finished_at else ". 'resume' makes them"
            raise RefusedError(f"sweep {original} has no runs to replay{advice}")
        work = _Work(with_data_found(planned, points), db, points=points)
        summary = _run_new(work, command, listener, replay_of=original)
        return summary, verdicts.compare(store, original, summary.sweep_id, DEFAULT_THRESHOLD)


def resume(sweep: str, db: str | None, listener: Listener, trust: bool = False) -> Summary:
    from runner.store import open_store
    from runner.sweeping.loop import Sweep
    from runner.sweeping.stored_plans import mind_the_device, trusted_plan, with_data_found

    with open_store(db, create=False, remark=listener.remark) as store:
        sweep_id = store.sweep_id(sweep)
        planned = trusted_plan(store, sweep_id, trust, listener.remark)
        resumed = Sweep(sweep_id, planned.space, store, listener)
        # What is missing is known only once no other process can add to it.
        with store.claim(sweep_id):
            if store.sweep(sweep_id).finished_at:
                listener.remark(f"sweep {sweep_id} has finished, so nothing is missing")
                return resumed.summary()
            made, original = store.made_by(sweep_id), store.original_of(sweep_id)
            points = list(store.points_of(original)) if original else None
            work = _Work(with_data_found(planned, points), db, sweep_id, made, points)
            strategy, pool = _choose(work, listener.remark)
            with closing(pool):
                mind_the_device(planned.space, made, pool, listener.remark)
                return resumed.run(strategy, pool)


def dry_run(request: "Request", listener: Listener) -> Iterator["Job"]:
    from runner.plan import plan
    from runner.sweeping.grid import grid_points

    space = plan(request).space
    if space.options.search != "grid":
        from runner.sweeping.search import preview

        examples = preview(space, listener.remark)
        listener.remark("a search chooses its jobs as it goes: these are examples")
        return map(space.job, examples)
    return map(space.job, grid_points(space, listener.remark))
