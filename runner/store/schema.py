"""Creates a new store, or upgrades an old one, in a single transaction."""

from pathlib import Path

from sqlalchemy import Connection

from runner.store.column_types import create_column_types
from runner.store.database import Database
from runner.store.tables import metadata
from runner.store.version import REVISIONS, VERSION_TABLE, is_current
from runner.store.views import VIEWS


def make_current(database: Database, create: bool) -> None:
    backend = database.backend
    with database.reading() as connection:
        if is_current(backend, connection.exec_driver_sql, create):
            return
    with database.writing() as connection:
        # Another process may have done it while this one waited for its turn.
        if is_current(backend, connection.exec_driver_sql, create):
            return
        if connection.exec_driver_sql(backend.tables_query).all():
            _upgrade(connection)
        else:
            _create(connection)
        for name, view in VIEWS.items():
            connection.exec_driver_sql(f"CREATE VIEW {name} AS {view.query}")


def _create(connection: Connection) -> None:
    """Gives what the migrations would, without the second that it takes to import Alembic."""
    create_column_types(connection)
    metadata.create_all(connection, checkfirst=False)
    connection.exec_driver_sql(
        f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) NOT NULL, "
        f"CONSTRAINT {VERSION_TABLE}_pkc PRIMARY KEY (version_num))"
    )
    connection.exec_driver_sql(f"INSERT INTO {VERSION_TABLE} VALUES ('{REVISIONS[-1]}')")


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    for name in VIEWS:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
    config = Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    command.upgrade(config, "head")
