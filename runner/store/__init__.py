"""Every sweep and run, in SQLite or PostgreSQL. Only here is SQL known.

SQLAlchemy and Alembic define, create and upgrade the schema. Everything else is portable SQL sent
straight to the driver, since importing SQLAlchemy takes longer than most commands do.
"""

from runner.store.passwords import without_passwords
from runner.store.store import Store, open_store

__all__ = ["Store", "open_store", "without_passwords"]
