"""What a search wants to know of earlier runs."""

import json
from collections.abc import Collection

from runner.records.goal import ENERGY_METRIC, TIME, Objective, Precedent
from runner.store.database import Database
from runner.store.values import printable


def precedents(
    database: Database,
    kernels: Collection[tuple[str, str]],
    device: str,
    objective: Objective,
    except_sweep: int | None,
    limit: int,
) -> list[Precedent]:
    """The latest runs of these pairs of a workload and a variant, oldest first."""
    names = sorted({printable(name) for kernel in kernels for name in kernel})
    marks = ", ".join("?" * len(names))
    rows = database.execute(
        "SELECT r.workload, r.variant, r.params, r.ranking_id, r.status, r.median_ms, m.value "
        "FROM stored_runs r JOIN stored_devices d ON d.device_id = r.device_id "
        "LEFT JOIN stored_metrics m ON m.run_id = r.run_id AND m.name = ? "
        f"WHERE r.workload IN ({marks}) AND r.variant IN ({marks}) AND d.device = ? "
        f"AND r.sweep_id <> ? ORDER BY r.run_id DESC LIMIT {limit:d}",
        *(printable(objective.metric or ""), *names, *names, device, except_sweep or 0),
    )
    found = []
    for workload, variant, params, ranking, status, median_ms, value in reversed(rows):
        measure, passed = objective, status in ("ok", "unchecked")
        if objective.metric == ENERGY_METRIC and value is None:
            measure = TIME  # the best guide to energy, where that was not measured
        metrics = {} if value is None else {str(objective.metric): value}
        if not passed or measure.value(median_ms, metrics) is not None:
            cost = measure.cost(median_ms, metrics)
            found.append(Precedent(workload, variant, json.loads(params), (ranking, measure), cost))
    return found


def metric(database: Database, sweep_id: int, name: str) -> dict[int, dict[str, float]]:
    rows = database.execute(
        "SELECT r.run_id, m.value FROM stored_runs r JOIN stored_metrics m ON m.run_id = r.run_id "
        "WHERE r.sweep_id = ? AND m.name = ? AND m.value IS NOT NULL",
        sweep_id,
        printable(name),
    )
    return {run_id: {name: value} for run_id, value in rows}
