"""Takes in sweeps and runs that were made elsewhere. Nothing is added twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from runner.records.portable import Imported
from runner.store.database import Database
from runner.store.tables import METRICS, PARAMETERS, RUNS, SWEEPS, TIMINGS
from runner.store.values import cell, json_text
from runner.store.writing import named_rows, promoted_columns, timing_rows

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
        self._outdated: set[int] = set()  # sweeps whose runs give way to those that arrive
        self._added = 0
        self._known = 0

    def sweep(self, row: Mapping[str, Any]) -> int:
        """Its id here. A new one is marked as imported."""
        if (uid := row["uid"]) not in self._sweep_ids:
            found = self._database.rows(select(SWEEPS).where(SWEEPS.c.uid == uid))
            sweep_id = found[0].sweep_id if found else self._database.next_id(SWEEPS.c.sweep_id)
            row = {**row, "sweep_id": sweep_id, "imported": True}
            if not found:
                self._database.insert(SWEEPS, [row])
            elif found[0].imported and _tells_more(row, found[0]._asdict()):
                with self._database.writing() as connection:
                    cells = {name: cell(value) for name, value in row.items()}
                    connection.execute(SWEEPS.update().filter_by(uid=uid), cells)
                self._outdated.add(sweep_id)
            self._sweep_ids[uid] = sweep_id
        return self._sweep_ids[uid]

    def add(self, page: Sequence[Arrival]) -> None:
        new = {arrival.row["uid"]: arrival for arrival in page}
        renewed = {}
        known = select(RUNS.c.uid, RUNS.c.run_id, RUNS.c.sweep_id).where(RUNS.c.uid.in_(new))
        for uid, run_id, sweep_id in self._database.rows(known):
            arrival = new.pop(uid)
            if sweep_id in self._outdated and arrival.row["sweep_id"] == sweep_id:
                renewed[run_id] = arrival
        self._added += len(new)
        self._known += len(page) - len(new)
        numbered = dict(enumerate(new.values(), start=self._database.next_id(RUNS.c.run_id)))
        with self._database.writing() as connection:
            for table in (TIMINGS, METRICS, PARAMETERS, RUNS) if renewed else ():
                connection.execute(table.delete().where(table.c.run_id.in_(renewed)))
        self._insert(renewed | numbered)

    def _insert(self, runs: Mapping[int, Arrival]) -> None:
        database = self._database
        rows = [
            {**run.row, "run_id": run_id, "params": json_text(run.params)}
            | promoted_columns(run.params, database.backend.dialect)
            for run_id, run in runs.items()
        ]
        database.insert(RUNS, rows)
        database.insert(PARAMETERS, named_rows({i: run.params for i, run in runs.items()}))
        database.insert(METRICS, named_rows({i: run.metrics for i, run in runs.items()}))
        database.insert(TIMINGS, timing_rows({i: run.samples_ms for i, run in runs.items()}))

    @property
    def tally(self) -> Imported:
        sweep_ids = tuple(sorted(self._sweep_ids.values()))
        return Imported(added=self._added, known=self._known, sweep_ids=sweep_ids)


def _tells_more(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> bool:
    """An earlier copy may have come without its jobs, or before the finals changed its runs."""
    return any(theirs.get(column) and not ours[column] for column in ("space", "finished_at"))
