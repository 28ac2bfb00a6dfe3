"""Turns rows into records."""

import json
import math
import sys
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Select,
    TableClause,
    and_,
    func,
    select,
    union_all,
)

from runner.records.device import DeviceInfo
from runner.records.errors import RefusedError
from runner.records.result import Result, RunDetails, SourceText
from runner.records.space import Point
from runner.store import sweeps
from runner.store.database import Database
from runner.store.tables import CODE, LISTINGS, METRICS, REUSES, RUNS, TIMINGS, view
from runner.store.values import is_id, printable

_RESULTS, _BEST, _DEVICES = view("results"), view("best"), view("devices")
_MOST_ROWS = 2**31 - 1  # PostgreSQL is sent a limit as a 32-bit integer
# What a `DeviceInfo` says, where not 0, of a device that imported results do not describe.
_UNKNOWN = {"compute_capability": None, "max_block": (0, 0, 0), "max_grid": (0, 0, 0), "driver": ""}
_REPEATED = (
    *("workload", "variant", "status", "timed", "cache", "device", "device_name"),
    *("problem_hash", "source_hash"),
)


def results_between(database: Database, run_ids: range) -> list[Result]:
    return results_where(
        database, _RESULTS, _RESULTS.c.run_id.between(run_ids.start, run_ids.stop - 1)
    )


def _runs_of(sweep_id: int) -> "CompoundSelect[Any, Any]":
    """A sweep's own runs and those that it reused, each with its point in that sweep."""
    return union_all(
        select(RUNS.c.run_id, RUNS.c.point).where(RUNS.c.sweep_id == sweep_id),
        select(RUNS.c.run_id, REUSES.c.point)
        .join(REUSES, REUSES.c.run_uid == RUNS.c.uid)
        .where(REUSES.c.sweep_id == sweep_id),
    )


def ids_of(sweep_id: int) -> Select[Any]:
    return select(_runs_of(sweep_id).subquery().c.run_id)


def results(
    database: Database, sweep_id: int | None, filters: dict[str, str | None], limit: int | None
) -> list[Result]:
    given = {column: printable(value) for column, value in filters.items() if value is not None}
    chosen = select(RUNS.c.run_id).filter_by(**given)
    if sweep_id is not None:
        if not is_id(sweep_id):
            return []
        chosen = chosen.where(RUNS.c.run_id.in_(ids_of(sweep_id)))
    if limit is not None:
        if limit < 0:
            raise RefusedError(f"the limit must be 0 or more, not {limit}")
        chosen = chosen.order_by(RUNS.c.run_id.desc()).limit(min(limit, _MOST_ROWS))
    return results_among(database, chosen)


def results_among(database: Database, run_ids: Select[Any]) -> list[Result]:
    return results_where(database, _RESULTS, _RESULTS.c.run_id.in_(run_ids))


def best(database: Database, workload: str | None) -> list[Result]:
    wanted = [] if workload is None else [_BEST.c.workload == printable(workload)]
    return sorted(results_where(database, _BEST, *wanted), key=lambda result: result.workload)


def made_by(database: Database, sweep_id: int) -> list[tuple[Point, Result]]:
    with database.reading():
        points = {run_id: point for run_id, point in database.rows(_runs_of(sweep_id)) if point}
        found = results(database, sweep_id, {}, None)
    return [(tuple(json.loads(points[r.run_id])), r) for r in found if r.run_id in points]


def samples_of(database: Database, sweep_id: int) -> dict[int, list[float]]:
    query = select(TIMINGS.c.run_id, TIMINGS.c.ms).where(TIMINGS.c.run_id.in_(ids_of(sweep_id)))
    samples: dict[int, list[float]] = {}
    for run_id, ms in database.rows(query.order_by(*TIMINGS.primary_key)):
        samples.setdefault(run_id, []).append(_number(ms))
    return samples


def metrics_of(database: Database, sweep_id: int) -> dict[int, dict[str, float]]:
    query = select(METRICS).where(METRICS.c.run_id.in_(ids_of(sweep_id)))
    metrics: dict[int, dict[str, float]] = {}
    for run_id, name, value in database.rows(query.order_by(*METRICS.primary_key)):
        metrics.setdefault(run_id, {})[name] = _number(value)
    return metrics


def details(database: Database, run_id: int) -> RunDetails:
    samples = select(TIMINGS.c.ms).where(TIMINGS.c.run_id == run_id).order_by(TIMINGS.c.position)
    metrics = select(METRICS.c.name, METRICS.c.value).where(METRICS.c.run_id == run_id)
    sources = (
        select(LISTINGS.c.path, CODE.c.text)
        .join(RUNS, and_(RUNS.c.listing_hash == LISTINGS.c.listing_hash, RUNS.c.run_id == run_id))
        .outerjoin(CODE, CODE.c.hash == LISTINGS.c.hash)
        .order_by(LISTINGS.c.position)
    )
    with database.reading():
        result = _one(database, run_id)
        return RunDetails(
            result=result,
            samples_ms=tuple(_number(ms) for (ms,) in database.rows(samples)),
            metrics={name: _number(value) for name, value in sorted(database.rows(metrics))},
            sources=tuple(SourceText(path=p, text=text) for p, text in database.rows(sources)),
            device=device(database, result.device_id),
            sweep=sweeps.row_of(database, result.sweep_id),
        )


def _one(database: Database, run_id: int) -> Result:
    if is_id(run_id) and (found := results_between(database, range(run_id, run_id + 1))):
        return found[0]
    last = database.scalar(select(func.max(RUNS.c.run_id)))
    hint = f"The last is {last}." if last else "It holds none yet."
    raise RefusedError(f"{database.location} has no run {run_id}. {hint}")


def results_where(
    database: Database, source: TableClause, *wanted: ColumnElement[bool]
) -> list[Result]:
    with database.reading() as connection:
        return list(
            map(_result, connection.execute(select(source).where(*wanted).order_by("run_id")))
        )


def _result(row: Sequence[Any]) -> Result:
    fields = dict(zip(Result.__struct_fields__, row, strict=True))
    # A sweep's rows repeat these, and a large one holds all its rows to make its table.
    fields |= {name: sys.intern(fields[name]) for name in _REPEATED if fields[name]}
    params = {sys.intern(name): value for name, value in json.loads(fields["params"]).items()}
    fields["params"] = params
    # The JSON keeps what a column cannot, such as a truth value or an integer of any size.
    fields["tile"], fields["mask_width"] = params.get("tile"), params.get("mask_width")
    if fields["throttled"] is not None:
        fields["throttled"] = bool(fields["throttled"])
    return Result(**fields)


def device(database: Database, device_id: int) -> DeviceInfo:
    (row,) = database.rows(select(_DEVICES).where(_DEVICES.c.device_id == device_id))
    fields = row._asdict()
    for name in ("max_block", "max_grid", "attributes"):
        fields[name] = fields[name] and json.loads(fields[name])
    known = {name: _UNKNOWN.get(name, 0) if v is None else v for name, v in fields.items()}
    return msgspec.convert(known, DeviceInfo)


def _number(value: float | None) -> float:
    return math.nan if value is None else value
