"""What the store asks of SQLite and of PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from runner.records.errors import RefusedError
from runner.records.result import Rows
from runner.store.values import Cell, cell

Row = tuple[Any, ...]


class QueryError(RefusedError):
    """The database's own words about a user's query."""


class Database(ABC):
    """One connection. Statements mark their values with `?`, and fail with `RefusedError`."""

    dialect: ClassVar[str]  # as a SQLAlchemy URL names it
    location: str
    connection: Any  # the driver's own

    @abstractmethod
    def execute(self, statement: str, *values: Cell) -> list[Row]: ...

    @abstractmethod
    def append(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """Inserts rows by the driver's fastest means."""

    @abstractmethod
    def begin_writing(self) -> None:
        """Starts a transaction, once every other writer has ended its own."""

    @abstractmethod
    def tables(self) -> set[str]: ...

    @abstractmethod
    def read_only_query(self, text: str) -> Rows:
        """Runs a user's query on a connection of its own, which cannot write."""

    @abstractmethod
    def refusal(self, error: BaseException) -> RefusedError:
        """What an error of the driver means to the user."""

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            self.begin_writing()
            yield
            self.execute("COMMIT")
        except BaseException:
            # A full disk or a lost server has ended the transaction already.
            with suppress(RefusedError):
                self.execute("ROLLBACK")
            raise

    def insert(self, table: str, rows: Sequence[Mapping[str, object]]) -> None:
        if rows:
            self.append(table, list(rows[0]), [list(map(cell, row.values())) for row in rows])

    def next_id(self, table: str, column: str) -> int:
        """Free until the end of `writing`, as writers take turns."""
        return int(self.execute(f"SELECT COALESCE(MAX({column}), 0) + 1 FROM {table}")[0][0])
