"""Turns rows into records."""

import json
import math

import msgspec

from runner.records.device import DeviceInfo
from runner.records.errors import RefusedError
from runner.records.result import Result, RunDetails, SourceText
from runner.records.space import Point
from runner.store import sweeps
from runner.store.database import Database, Row
from runner.store.values import Cell, is_id, printable
from runner.store.views import VIEWS

_RESULT_COLUMNS = VIEWS["results"].columns
# What a `DeviceInfo` says, where not 0, of a device that imported results do not describe.
_UNKNOWN = {"compute_capability": None, "max_block": (0, 0, 0), "max_grid": (0, 0, 0), "driver": ""}


def results_between(database: Database, run_ids: range) -> list[Result]:
    return _select(
        database, "results WHERE run_id >= ? AND run_id < ?", run_ids.start, run_ids.stop
    )


def results(
    database: Database, filters: dict[str, int | str | None], limit: int | None
) -> list[Result]:
    given = {column: value for column, value in filters.items() if value is not None}
    if not all(is_id(value) for value in given.values() if isinstance(value, int)):
        return []
    where = " AND ".join(f"{column} = ?" for column in given) or "1 = 1"
    values = [printable(value) if isinstance(value, str) else value for value in given.values()]
    chosen = f"SELECT run_id FROM stored_runs WHERE {where}"
    if limit is not None:
        if limit < 0:
            raise RefusedError(f"the limit must be 0 or more, not {limit}")
        if is_id(limit):
            chosen += f" ORDER BY run_id DESC LIMIT {limit:d}"
    return _select(database, f"results WHERE run_id IN ({chosen})", *values)


def best(database: Database, workload: str | None) -> list[Result]:
    if workload is None:
        found = _select(database, "best")
    else:
        found = _select(database, "best WHERE workload = ?", printable(workload))
    return sorted(found, key=lambda result: result.workload)


def points_of(database: Database, sweep_id: int) -> dict[Point, Result]:
    rows = database.execute(
        "SELECT p.point, r.* FROM stored_runs p JOIN results r ON r.run_id = p.run_id "
        "WHERE p.sweep_id = ? AND p.point IS NOT NULL ORDER BY p.run_id",
        sweep_id,
    )
    return {tuple(json.loads(row[0])): _result(row[1:]) for row in rows}


def details(database: Database, run_id: int) -> RunDetails:
    if not (is_id(run_id) and (found := _select(database, "results WHERE run_id = ?", run_id))):
        ((last,),) = database.execute("SELECT MAX(run_id) FROM stored_runs")
        hint = f"The last is {last}." if last else "It holds none yet."
        raise RefusedError(f"{database.location} has no run {run_id}. {hint}")
    samples = database.execute("SELECT ms FROM timings WHERE run_id = ? ORDER BY position", run_id)
    metrics = database.execute("SELECT name, value FROM metrics WHERE run_id = ?", run_id)
    sources = database.execute(
        f"{VIEWS['sources'].query} WHERE r.run_id = ? ORDER BY l.position", run_id
    )
    return RunDetails(
        result=found[0],
        samples_ms=tuple(_number(ms) for (ms,) in samples),
        metrics={name: _number(value) for name, value in sorted(metrics)},
        sources=tuple(SourceText(path=path, text=text) for _, path, text in sources),
        device=_device(database, found[0].device_id),
        sweep=sweeps.row_of(database, found[0].sweep_id),
    )


def _select(database: Database, source: str, *values: Cell) -> list[Result]:
    return list(map(_result, database.execute(f"SELECT * FROM {source} ORDER BY run_id", *values)))


def _result(row: Row) -> Result:
    fields = dict(zip(_RESULT_COLUMNS, row, strict=True))
    params = fields["params"] = json.loads(fields["params"])
    # The JSON keeps what a column cannot, such as a truth value or an integer of any size.
    fields["tile"], fields["mask_width"] = params.get("tile"), params.get("mask_width")
    if fields["throttled"] is not None:
        fields["throttled"] = bool(fields["throttled"])
    return Result(**fields)


def _device(database: Database, device_id: int) -> DeviceInfo:
    (row,) = database.execute("SELECT * FROM devices WHERE device_id = ?", device_id)
    fields = dict(zip(VIEWS["devices"].columns, row, strict=True))
    for name in ("max_block", "max_grid", "attributes"):
        fields[name] = fields[name] and json.loads(fields[name])
    known = {name: _UNKNOWN.get(name, 0) if v is None else v for name, v in fields.items()}
    return msgspec.convert(known, DeviceInfo)


def _number(value: float | None) -> float:
    return math.nan if value is None else value
