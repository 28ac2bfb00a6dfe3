"""`reuse=true`: takes the stored runs of identical jobs in place of running them."""

from datetime import UTC, datetime

from msgspec.structs import replace

from runner.records.result import RunDetails
from runner.records.run import Resources, Run
from runner.records.space import Point, Space
from runner.store import Store
from runner.sweep.pool import Pool


def reuse(
    store: Store, sweep_id: int, space: Space, pool: Pool, points: list[Point]
) -> dict[Point, Run]:
    """The points that need not run. One that lacks a run on any model of GPU runs on all."""
    found: dict[Point, list[int]] = {}
    for point in points:
        job = space.job(point)
        names = pool.device_names(job)
        # A search gives slow jobs few samples, and a run that had them all serves it too.
        hashes = {job.job_hash, replace(job, settings=replace(job.settings, cutoff=None)).job_hash}
        run_ids = [run_id for name in names if (run_id := store.reusable(hashes, name))]
        if names and len(run_ids) == len(names):
            found[point] = run_ids
    if found:
        store.reuse(sweep_id, [(point, each) for point, ids in found.items() for each in ids])
    return {point: as_run(store.details(run_ids[0])) for point, run_ids in found.items()}


def as_run(details: RunDetails) -> Run:
    """As much of it as a strategy learns from."""
    result = details.result
    return Run(
        status=result.status,
        started_at=datetime.fromisoformat(result.started_at).replace(tzinfo=UTC),
        device=details.device,
        message=result.message,
        samples_ms=details.samples_ms,
        metrics=details.metrics,
        resources=Resources(**{key: getattr(result, key) for key in Resources.__struct_fields__}),
    )
