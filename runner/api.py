"""What the command line and Python callers share. Each function imports its own layers."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from runner.records.device import DeviceInfo
from runner.records.result import Summary
from runner.sweep.listener import Listener

if TYPE_CHECKING:
    from runner.plan import Request
    from runner.records.job import Job


def run_sweep(request: "Request", db: str | None, command: str, listener: Listener) -> Summary:
    """Whatever is refused is refused before the store is opened."""
    from runner.plan import plan
    from runner.store import open_store
    from runner.sweep.grid import grid_points
    from runner.sweep.loop import Sweep
    from runner.sweep.pool import LocalPool
    from runner.sweep.provenance import provenance
    from runner.sweep.strategy import Listed

    planned = plan(request)
    strategy = Listed(grid_points(planned.space, listener.remark))
    with (
        closing(LocalPool(planned, listener.remark)) as pool,
        open_store(db, create=True, remark=listener.remark) as store,
    ):
        sweep_id = store.begin_sweep(planned, provenance(command))
        return Sweep(sweep_id, planned.space, store, listener).run(strategy, pool)


def dry_run(request: "Request", listener: Listener) -> Iterator["Job"]:
    from runner.plan import plan
    from runner.sweep.grid import grid_points

    space = plan(request).space
    return map(space.job, grid_points(space, listener.remark))


def devices() -> list[DeviceInfo]:
    from runner.devices.choice import all_devices

    return all_devices()
