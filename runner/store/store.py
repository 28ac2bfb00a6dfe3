"""The store as the other layers see it."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Self

from runner.records.errors import RefusedError
from runner.records.goal import Objective, Precedent
from runner.records.result import Provenance, Result, Rows, RunDetails
from runner.records.run import Outcome
from runner.records.space import Plan, Point
from runner.store import reading, sweeps
from runner.store.database import Database
from runner.store.precedents import metric, precedents
from runner.store.query import run_query
from runner.store.sqlite import SqliteDatabase
from runner.store.version import is_current
from runner.store.writing import add_runs

DEFAULT_PATH = "experiments.db"
PATIENCE_S = 600.0  # time enough to read the remark, and to find and close the other program

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9]*)(?:\+\w+)?://")
_LIKE_A_URL = re.compile(r"[^/]+:/|.*\bpassword=")


class Store:
    """Each write is one transaction, committed on return. Each failure is a `RefusedError`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @property
    def location(self) -> str:
        """The path, or the URL without its password."""
        return self._database.location

    def begin_sweep(self, plan: Plan, provenance: Provenance, replay_of: int | None = None) -> int:
        return sweeps.begin(self._database, plan, provenance, replay_of)

    def add(self, sweep_id: int, outcomes: Sequence[Outcome]) -> list[Result]:
        sweeps.require(self._database, sweep_id)
        if not outcomes:
            return []
        return reading.results_between(self._database, add_runs(self._database, sweep_id, outcomes))

    def finish_sweep(self, sweep_id: int) -> None:
        sweeps.finish(self._database, sweep_id)

    def plan_of(self, sweep_id: int) -> Plan:
        return sweeps.plan_of(self._database, sweep_id)

    def points_of(self, sweep_id: int) -> dict[Point, Result]:
        """The latest run at each point that has one."""
        sweeps.require(self._database, sweep_id)
        return reading.points_of(self._database, sweep_id)

    def sweep_id(self, reference: str) -> int:
        """`reference` is a number, `last`, or a name, which stands for its latest sweep."""
        return sweeps.find(self._database, reference)

    def results(
        self,
        sweep_id: int | None = None,
        workload: str | None = None,
        variant: str | None = None,
        status: str | None = None,
        limit: int | None = None,
    ) -> list[Result]:
        """In run order. With `limit`, the latest."""
        filters = {"sweep_id": sweep_id, "workload": workload, "variant": variant, "status": status}
        return reading.results(self._database, filters, limit)

    def best(self, workload: str | None = None) -> list[Result]:
        """The rows of the `best` view, by workload and then in run order."""
        return reading.best(self._database, workload)

    def precedents(
        self,
        kernels: Collection[tuple[str, str]],
        device: str,
        objective: Objective,
        except_sweep: int | None,
        limit: int,
    ) -> list[Precedent]:
        """The latest runs of these pairs of a workload and a variant, on one kind of device."""
        return precedents(self._database, kernels, device, objective, except_sweep, limit)

    def metric(self, sweep_id: int, name: str) -> dict[int, dict[str, float]]:
        """By run, where it has that metric."""
        return metric(self._database, sweep_id, name)

    def details(self, run_id: int) -> RunDetails:
        return reading.details(self._database, run_id)

    def sql(self, text: str) -> Rows:
        """Answers one query, which cannot write. Reading the rows can be refused too."""
        return run_query(self._database, text)


def open_store(
    target: str | None,
    create: bool,
    remark: Callable[[str], None] | None = None,
    patience_s: float = PATIENCE_S,
) -> Store:
    """Opens `target` (a path or a URL), else RUNNER_DB, else ./experiments.db.

    While another program holds the file, `remark` is told, and the store waits for `patience_s`.
    """
    target = target or os.environ.get("RUNNER_DB") or DEFAULT_PATH
    scheme = found[1].lower() if (found := _SCHEME.match(target)) else None
    if scheme in ("postgres", "postgresql"):
        database = _postgres(target)
    else:
        database = SqliteDatabase(_path(target, scheme), create, remark, patience_s)
    try:
        if not is_current(database, create):
            from runner.store.schema import make_current

            make_current(database)
    except BaseException:
        database.close()
        raise
    return Store(database)


def _path(target: str, scheme: str | None) -> Path:
    if scheme == "sqlite" and (path := target.partition(":///")[2]):
        target = path
    elif _LIKE_A_URL.match(target):
        # It is not quoted: there is no telling where a mistyped URL has its password.
        raise RefusedError(
            "cannot keep a store at a URL of that form. "
            "Give a file's path, sqlite:///PATH or postgresql://USER@HOST/DATABASE"
        )
    # Path.expanduser would raise for a name such as ~old.db.
    return Path(os.path.expanduser(target))  # noqa: PTH111


def _postgres(url: str) -> Database:
    try:
        from runner.store.postgres import PostgresDatabase
    except ImportError:
        raise RefusedError(
            "a PostgreSQL store needs its driver. Install it: pip install 'psycopg[binary]'"
        ) from None
    return PostgresDatabase(url)
