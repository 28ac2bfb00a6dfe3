"""Alembic runs this to learn what to upgrade: the connection that `schema` holds locked."""

from alembic import context

from runner.store.tables import metadata
from runner.store.version import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
