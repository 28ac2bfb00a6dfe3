"""Turns outcomes into rows."""

import json
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import asdict
from sqlalchemy import Table, select

from runner.records.device import DeviceInfo
from runner.records.files import content_hash
from runner.records.job import Job
from runner.records.recipe import Recipe, code_files
from runner.records.run import Outcome, Run
from runner.store.database import Database
from runner.store.tables import DEVICES, LISTINGS, METRICS, PARAMETERS, RANKINGS, RUNS, TIMINGS
from runner.store.values import cell, json_text, plain, printable, timestamp, unique_id


def add_runs(database: Database, sweep_id: int, outcomes: Sequence[Outcome]) -> range:
    """Returns the new runs' ids, once they are committed."""
    jobs = [_hashable(outcome.job) for outcome in outcomes]
    # Hashes and statistics are worked out before other writers have to wait.
    rows = [
        {"uid": unique_id(), "sweep_id": sweep_id, "point": json_text(outcome.point)}
        | _job_columns(job, database.backend.dialect)
        | _run_columns(outcome.run)
        for job, outcome in zip(jobs, outcomes, strict=True)
    ]
    with database.writing():
        shared = _SharedRows(database)
        first = database.next_id(RUNS.c.run_id)
        run_ids = range(first, first + len(rows))
        for run_id, row, job, outcome in zip(run_ids, rows, jobs, outcomes, strict=True):
            row |= {"run_id": run_id} | shared.keys_for(job, outcome.run.device)
        database.insert(RUNS, rows)
        _add_details(database, dict(zip(run_ids, outcomes, strict=True)))
    return run_ids


def replace_runs(database: Database, runs: Mapping[int, Run]) -> None:
    """What more measuring has shown takes the place of what these runs said."""
    with database.writing() as connection:
        for run_id, run in runs.items():
            columns = {name: cell(value) for name, value in _run_columns(run).items()}
            connection.execute(RUNS.update().where(RUNS.c.run_id == run_id), columns)
        for table in (METRICS, TIMINGS):
            connection.execute(table.delete().where(table.c.run_id.in_(runs)))
        _add_measurements(database, runs)


def _hashable(job: Job) -> Job:
    """A path that is not UTF-8 has lone surrogates, which a job's hashes cannot encode."""
    try:
        _ = job.job_hash, job.config_hash
    except UnicodeEncodeError:
        return msgspec.convert(plain(msgspec.to_builtins(job)), Job, strict=False)
    return job


def promoted_columns(params: Mapping[str, object], dialect: str) -> dict[str, object]:
    # PostgreSQL's two columns are numeric; any other value is still in `params` and `parameters`.
    kinds = (int, float, str) if dialect == "sqlite" else (int, float)
    promoted = {name: params.get(name) for name in ("tile", "mask_width")}
    return {name: value if isinstance(value, kinds) else None for name, value in promoted.items()}


def _job_columns(job: Job, dialect: str) -> dict[str, object]:
    params = job.shown_params
    return promoted_columns(params, dialect) | {
        "workload": job.recipe.workload,
        "variant": job.recipe.variant,
        "streams": job.settings.streams,
        "params": json_text(params),
        "data": job.data,
        "config_hash": job.config_hash,
        "job_hash": job.job_hash,
    }


def _run_columns(run: Run) -> dict[str, object]:
    return {
        "started_at": timestamp(run.started_at),
        "status": run.status,
        "message": run.message,
        "checksum": run.checksum,
        "digest": run.digest,
        "max_error": run.max_error,
        "median_ms": run.median_ms,
        "min_ms": run.min_ms,
        "noise": run.noise,
        "samples": len(run.samples_ms),
        "throttled": run.throttled,
        "flops": run.flops,
        "bytes_moved": run.bytes_moved,
        "gflops": run.gflops,
        "gb_per_s": run.gb_per_s,
        "registers": run.resources.registers,
        "spill_bytes": run.resources.spill_bytes,
        "shared_bytes": run.resources.shared_bytes,
        "occupancy": run.resources.occupancy,
        "launch_hash": run.launch_hash,
    }


def _add_details(database: Database, outcomes: Mapping[int, Outcome]) -> None:
    parameters = {run_id: outcome.job.shown_params for run_id, outcome in outcomes.items()}
    database.insert(PARAMETERS, named_rows(parameters))
    _add_measurements(database, {run_id: outcome.run for run_id, outcome in outcomes.items()})


def _add_measurements(database: Database, runs: Mapping[int, Run]) -> None:
    database.insert(METRICS, named_rows({run_id: run.metrics for run_id, run in runs.items()}))
    database.insert(TIMINGS, timing_rows({run_id: run.samples_ms for run_id, run in runs.items()}))


def timing_rows(by_run: Mapping[int, Sequence[float | None]]) -> list[dict[str, object]]:
    return [
        {"run_id": run_id, "position": position, "ms": ms}
        for run_id, samples_ms in by_run.items()
        for position, ms in enumerate(samples_ms)
    ]


def named_rows(by_run: Mapping[int, Mapping[str, object]]) -> list[dict[str, object]]:
    return [
        {"run_id": run_id, "name": name, "value": value}
        for run_id, values in by_run.items()
        # Two names may be spelt alike once they are printable.
        for name, value in {printable(name): value for name, value in values.items()}.items()
    ]


class _SharedRows:
    """Finds or adds the rows that runs share. It lasts one transaction, as that may be undone."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._devices: list[tuple[DeviceInfo, int]] = []
        self._rankings: dict[tuple[str | None, ...], int] = {}
        self._sources: dict[int, dict[str, object]] = {}  # by identity: a branch has one recipe

    def keys_for(self, job: Job, device: DeviceInfo) -> dict[str, object]:
        if id(job.recipe) not in self._sources:
            self._sources[id(job.recipe)] = {
                "listing_hash": self._listing_hash(job.recipe),
                "source_hash": job.source_hash,
            }
        return self._sources[id(job.recipe)] | {
            "device_id": self._device_id(device),
            "ranking_id": self._ranking_id(job, device),
        }

    def _device_id(self, device: DeviceInfo) -> int:
        for known, device_id in self._devices:
            if known == device:
                return device_id
        row = asdict(device)
        row |= {name: json_text(row[name]) for name in ("max_block", "max_grid")}
        row["attributes"] = json_text(dict(sorted(device.attributes.items())))
        device_id = find_or_add(self._database, DEVICES, row)
        self._devices.append((device, device_id))
        return device_id

    def _ranking_id(self, job: Job, device: DeviceInfo) -> int:
        row = {
            "workload": job.recipe.workload,
            "problem_hash": job.problem_hash,
            "device_name": device.name,
            "timed": job.settings.timed,
            "cache": job.settings.cache,
            "precision": job.recipe.precision,
        }
        key = tuple(row.values())
        if key not in self._rankings:
            self._rankings[key] = find_or_add(self._database, RANKINGS, row)
        return self._rankings[key]

    def _listing_hash(self, recipe: Recipe) -> str:
        files = [(printable(file.path), file.hash) for file in code_files(recipe)]
        digest = _hash_of(files)
        if not self._database.rows(select(LISTINGS).where(LISTINGS.c.listing_hash == digest)):
            rows = [
                {"listing_hash": digest, "position": position, "path": path, "hash": file_hash}
                for position, (path, file_hash) in enumerate(files)
            ]
            self._database.insert(LISTINGS, rows)
        return digest


def find_or_add(
    database: Database, table: Table, row: Mapping[str, object], digest: str | None = None
) -> int:
    digest, (key,) = digest or _hash_of(row), table.primary_key
    if found := database.scalar(select(key).where(table.c.hash == digest)):
        return int(found)
    new_id = database.next_id(key)
    database.insert(table, [{key.name: new_id, "hash": digest, **row}])
    return new_id


def _hash_of(value: object) -> str:
    """Stored rows are found by this, so it must never change."""
    return content_hash(json.dumps(value, sort_keys=True).encode())
