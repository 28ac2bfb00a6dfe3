"""The jobs that a sweep would run."""

from collections.abc import Iterable, Iterator

from runner.records.expressions import Scalar
from runner.records.job import Job
from runner.report.columns import assignments, varying
from runner.report.table import Screen, column_of, table

JOB_COLUMNS = ("workload", "variant", "params", "data", "streams", "device")


def job_rows(jobs: Iterable[Job]) -> Iterator[tuple[object, ...]]:
    for job in jobs:
        recipe, settings = job.recipe, job.settings
        params = job.shown_params
        yield (recipe.workload, recipe.variant, params, job.data, settings.streams, settings.device)


def jobs_table(jobs: Iterable[Job], screen: Screen) -> list[str]:
    rows = [_values(job) for job in jobs]
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = [column_of(key, [row.get(key) for row in rows]) for key in keys]
    varied = varying(columns)
    shared = assignments([column for column in columns if column not in varied], 0)
    lines = table([column_of("job", range(1, len(rows) + 1)), *varied], screen)
    return lines + screen.notes([f"Every job has {shared}"] if shared else [])


def _values(job: Job) -> dict[str, Scalar]:
    names: dict[str, Scalar] = {"workload": job.recipe.workload, "variant": job.recipe.variant}
    settings = job.settings
    device = None if settings.device == "auto" else settings.device
    where = {"data": job.data, "streams": settings.streams, "device": device}
    return names | job.shown_params | names | where
