"""Alembic's scripts, which bring a store of any released format up to date."""
