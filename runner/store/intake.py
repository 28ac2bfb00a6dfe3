"""Takes in sweeps and runs that were made elsewhere. What the store has already is left alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from runner.records.portable import Imported
from runner.store.database import Database
from runner.store.tables import METRICS, PARAMETERS, RUNS, SWEEPS, TIMINGS
from runner.store.values import json_text
from runner.store.writing import named_rows, promoted_columns

PAGE = 500  # runs at a time, which keeps memory flat and a query's list of ids short


@dataclass(frozen=True)
class Arrival:
    row: Mapping[str, Any]  # of the runs table, with this store's ids and without its own
    params: Mapping[str, Any]
    metrics: Mapping[str, float | None]
    samples_ms: Sequence[float | None]


class Intake:
    """Lasts one writing transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sweep_ids: dict[str, int] = {}
        self._added = 0
        self._known = 0

    def sweep(self, row: Mapping[str, Any]) -> tuple[int, bool]:
        """Its id here, and whether it is new. A new one is marked as imported."""
        database, uid = self._database, row["uid"]
        found = self._sweep_ids.get(uid)
        found = found or database.scalar(select(SWEEPS.c.sweep_id).where(SWEEPS.c.uid == uid))
        sweep_id = self._sweep_ids[uid] = found or database.next_id(SWEEPS.c.sweep_id)
        if not found:
            database.insert(SWEEPS, [{**row, "sweep_id": sweep_id, "imported": True}])
        return sweep_id, not found

    def add(self, page: Sequence[Arrival]) -> None:
        database = self._database
        new = {arrival.row["uid"]: arrival for arrival in page}
        for (uid,) in database.rows(select(RUNS.c.uid).where(RUNS.c.uid.in_(new))):
            del new[uid]
        self._added += len(new)
        self._known += len(page) - len(new)
        runs = dict(enumerate(new.values(), start=database.next_id(RUNS.c.run_id)))
        rows = [
            {**run.row, "run_id": run_id, "params": json_text(run.params)}
            | promoted_columns(run.params, database.backend.dialect)
            for run_id, run in runs.items()
        ]
        database.insert(RUNS, rows)
        database.insert(PARAMETERS, named_rows({i: run.params for i, run in runs.items()}))
        database.insert(METRICS, named_rows({i: run.metrics for i, run in runs.items()}))
        timings = [
            {"run_id": run_id, "position": position, "ms": ms}
            for run_id, run in runs.items()
            for position, ms in enumerate(run.samples_ms)
        ]
        database.insert(TIMINGS, timings)

    @property
    def tally(self) -> Imported:
        sweep_ids = tuple(sorted(self._sweep_ids.values()))
        return Imported(added=self._added, known=self._known, sweep_ids=sweep_ids)
