"""What a search wants to know of earlier runs."""

import json
from collections.abc import Collection

from sqlalchemy import and_, select

from runner.records.errors import PASSED
from runner.records.goal import ENERGY_METRIC, TIME, Objective, Precedent
from runner.store.database import Database
from runner.store.tables import DEVICES, METRICS, RUNS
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
    named = METRICS.c.name == printable(objective.metric or "")
    rows = database.rows(
        select(*RUNS.c["workload", "variant", "params", "ranking_id", "status", "median_ms"])
        .add_columns(METRICS.c.value)
        .select_from(RUNS.join(DEVICES))
        .outerjoin(METRICS, and_(METRICS.c.run_id == RUNS.c.run_id, named))
        .where(RUNS.c.workload.in_(names), RUNS.c.variant.in_(names), DEVICES.c.device == device)
        .where(RUNS.c.sweep_id != (except_sweep or 0))
        .order_by(RUNS.c.run_id.desc())
        .limit(limit)
    )
    found = []
    for workload, variant, params, ranking, status, median_ms, value in reversed(rows):
        measure, passed = objective, status in PASSED
        if objective.metric == ENERGY_METRIC and value is None:
            measure = TIME  # the best guide to energy, where that was not measured
        metrics = {} if value is None else {str(objective.metric): value}
        if not passed or measure.value(median_ms, metrics) is not None:
            cost = measure.cost(median_ms, metrics)
            found.append(Precedent(workload, variant, json.loads(params), (ranking, measure), cost))
    return found
