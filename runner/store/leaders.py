"""The fastest runs that a report sets a sweep against: those of other sweeps, and marked ones."""

from sqlalchemy import func, select

from runner.records.result import Result
from runner.store.database import Database
from runner.store.reading import results_where
from runner.store.tables import METRICS, RANKED, RUNS, view

_RESULTS, _BEST = view("results"), view("best")


def best_by_sweep(database: Database, run_id: int) -> list[Result]:
    ranking = select(RUNS.c.ranking_id).where(RUNS.c.run_id == run_id)
    place = func.row_number().over(
        partition_by=RUNS.c.sweep_id, order_by=(RUNS.c.median_ms, RUNS.c.run_id)
    )
    with database.reading():
        ranked = select(RUNS.c.run_id, place.label("place")).where(
            RUNS.c.ranking_id == database.scalar(ranking), RANKED
        )
        places = ranked.subquery()
        firsts = select(places.c.run_id).where(places.c.place == 1)
        found = results_where(database, _RESULTS, _RESULTS.c.run_id.in_(firsts))
    # An imported sweep may be older than those before it.
    return sorted(found, key=lambda result: result.started_at)


def marked(database: Database, device_name: str, prefix: str) -> list[tuple[str, Result]]:
    """Starting from `best` costs a look-up for each problem, however many runs there are."""
    of_device = select(_BEST.c.run_id).filter_by(
        device_name=device_name, timed="kernel", cache="cold"
    )
    query = select(METRICS.c.name, METRICS.c.run_id).where(
        METRICS.c.run_id.in_(of_device), METRICS.c.name.startswith(prefix, autoescape=True)
    )
    with database.reading():
        marks = database.rows(query.order_by(METRICS.c.run_id))
        ids = select(query.subquery().c.run_id)
        runs = {r.run_id: r for r in results_where(database, _RESULTS, _RESULTS.c.run_id.in_(ids))}
    return [(mark.name, runs[mark.run_id]) for mark in marks]
