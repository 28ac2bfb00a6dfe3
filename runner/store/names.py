"""Says which of the names in a question no run has, with the nearest that some run does."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Select, select

from runner.records.errors import nearest
from runner.records.expressions import Scalar
from runner.store.database import Database
from runner.store.tables import PARAMETERS, RANKINGS, RUNS
from runner.store.values import printable
from runner.store.winners import KEYS

_RECENT = 100_000  # rows, as a hint is not worth a scan of the whole store


def unknown_names(
    database: Database, workload: str | None, where: Mapping[str, Scalar]
) -> Iterator[str]:
    def among(query: Select[Any]) -> set[str]:
        return {name for (name,) in database.rows(select(query.subquery()).distinct())}

    runs = select(RUNS.c.run_id).order_by(RUNS.c.run_id.desc()).limit(_RECENT)
    of = ""
    if workload is not None:
        workload = printable(workload)
        if workload not in (workloads := among(select(RANKINGS.c.workload))):
            yield f"the store has no workload '{workload}'. {nearest(workload, workloads)}"
            return
        runs, of = runs.where(RUNS.c.workload == workload), f" of {workload}"
    if (variant := where.get("variant")) is not None:
        variants = among(runs.with_only_columns(RUNS.c.variant))
        if str(variant) not in variants:
            hint = nearest(str(variant), variants)
            yield f"no recent run{of} has the variant '{variant}'. {hint}"
    if unusual := [key for key in where if key not in KEYS]:
        keys = among(select(PARAMETERS.c.name).where(PARAMETERS.c.run_id.in_(runs)))
        for key in (key for key in unusual if key not in keys):
            yield f"no recent run{of} has the parameter '{key}'. {nearest(key, keys | KEYS)}"
