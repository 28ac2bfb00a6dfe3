"""Creates a new store, or upgrades an old one, in a single transaction."""

from pathlib import Path

from sqlalchemy import Connection, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from runner.store.column_types import create_column_types
from runner.store.database import Database
from runner.store.tables import metadata
from runner.store.version import REVISIONS, VERSION_TABLE, is_current
from runner.store.views import VIEWS


def make_current(database: Database) -> None:
    engine = create_engine(
        f"{database.dialect}://", creator=lambda: database.connection, poolclass=StaticPool
    )
    try:
        with engine.connect() as connection, database.writing():
            # Another process may have done it while this one waited for its turn.
            if is_current(database, create=True):
                return
            if database.tables():
                _upgrade(connection)
            else:
                _create(connection)
            for name, view in VIEWS.items():
                database.execute(f"CREATE VIEW {name} AS {view.query}")
    except DBAPIError as error:
        raise database.refusal(error.orig or error) from None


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

    # These also open SQLAlchemy's transaction, in which Alembic commits nothing by itself.
    for name in VIEWS:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
    config = Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    command.upgrade(config, "head")
