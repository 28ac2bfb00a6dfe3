"""The first tables."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Index, Integer, LargeBinary, Text, text

from runner.store.column_types import ANY_VALUE, INT64, USUALLY_A_NUMBER, create_column_types

revision = "0001"
down_revision = None

_RANKED = text("status = 'ok' AND median_ms IS NOT NULL")


def upgrade() -> None:
    create_column_types(op.get_bind())
    op.create_table(
        "stored_sweeps",
        Column("sweep_id", INT64, primary_key=True, autoincrement=False),
        Column("uid", Text, nullable=False, unique=True),
        Column("name", Text),
        Column("started_at", Text, nullable=False),
        Column("finished_at", Text),
        Column("command", Text, nullable=False),
        Column("host", Text, nullable=False),
        Column("git_commit", Text),
        Column("git_dirty", Integer),
        Column("versions", Text, nullable=False),
        Column("imported", Integer, nullable=False),
        Column("replay_of", Text),
        Column("space", Text),
        Index("stored_sweeps_by_name", "name"),
    )
    op.create_table(
        "stored_code",
        Column("hash", Text, primary_key=True),
        Column("text", Text, nullable=False),
        Column("content", LargeBinary),
    )
    op.create_table(
        "stored_files",
        Column("sweep_id", INT64, ForeignKey("stored_sweeps.sweep_id"), primary_key=True),
        Column("hash", Text, primary_key=True),
        Column("is_code", Integer, nullable=False),
        Column("location", LargeBinary),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "stored_listings",
        Column("listing_hash", Text, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("path", Text, nullable=False),
        Column("hash", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "stored_devices",
        Column("device_id", INT64, primary_key=True, autoincrement=False),
        Column("hash", Text, nullable=False, unique=True),
        Column("device", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("compute_capability", Double),
        Column("global_bytes", INT64),
        Column("constant_bytes", INT64),
        Column("shared_bytes_per_block", INT64),
        Column("max_threads_per_block", INT64),
        Column("max_block", Text),
        Column("max_grid", Text),
        Column("warp_size", INT64),
        Column("multiprocessors", INT64),
        Column("l2_bytes", INT64),
        Column("driver", Text),
        Column("attributes", Text, nullable=False),
    )
    op.create_table(
        "stored_rankings",
        Column("ranking_id", INT64, primary_key=True, autoincrement=False),
        Column("hash", Text, nullable=False, unique=True),
        Column("workload", Text, nullable=False),
        Column("problem_hash", Text, nullable=False),
        Column("device_name", Text, nullable=False),
        Column("timed", Text, nullable=False),
        Column("cache", Text, nullable=False),
        Column("precision", Text),
        Index("stored_rankings_by_workload", "workload"),
    )
    op.create_table(
        "stored_runs",
        Column("run_id", INT64, primary_key=True, autoincrement=False),
        Column("uid", Text, nullable=False, unique=True),
        Column("sweep_id", INT64, ForeignKey("stored_sweeps.sweep_id"), nullable=False),
        Column("device_id", INT64, ForeignKey("stored_devices.device_id"), nullable=False),
        Column("ranking_id", INT64, ForeignKey("stored_rankings.ranking_id"), nullable=False),
        Column("point", Text),
        Column("listing_hash", Text),
        Column("started_at", Text, nullable=False),
        Column("workload", Text, nullable=False),
        Column("variant", Text, nullable=False),
        Column("tile", USUALLY_A_NUMBER),
        Column("mask_width", USUALLY_A_NUMBER),
        Column("streams", INT64),
        Column("status", Text, nullable=False),
        Column("checksum", Text),
        Column("digest", Text),
        Column("max_error", Double),
        Column("median_ms", Double),
        Column("min_ms", Double),
        Column("noise", Double),
        Column("samples", INT64, nullable=False),
        Column("throttled", Integer),
        Column("flops", Double),
        Column("bytes_moved", Double),
        Column("gflops", Double),
        Column("gb_per_s", Double),
        Column("registers", INT64),
        Column("spill_bytes", INT64),
        Column("shared_bytes", INT64),
        Column("occupancy", Double),
        Column("config_hash", Text, nullable=False),
        Column("source_hash", Text),
        Column("job_hash", Text),
        Column("launch_hash", Text),
        Column("params", Text, nullable=False),
        Column("data", Text),
        Column("message", Text),
        Index("stored_runs_by_sweep", "sweep_id", "run_id"),
        Index("stored_runs_by_job", "job_hash"),
        Index("stored_runs_by_config", "config_hash"),
        Index("stored_runs_in_order", "run_id", "workload", "variant", "status"),
        Index(
            "stored_runs_by_time",
            "ranking_id",
            "median_ms",
            "run_id",
            sqlite_where=_RANKED,
            postgresql_where=_RANKED,
        ),
    )
    op.create_table(
        "stored_parameters",
        Column("run_id", INT64, ForeignKey("stored_runs.run_id"), primary_key=True),
        Column("name", Text, primary_key=True),
        Column("value", ANY_VALUE),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "stored_metrics",
        Column("run_id", INT64, ForeignKey("stored_runs.run_id"), primary_key=True),
        Column("name", Text, primary_key=True),
        Column("value", Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "stored_timings",
        Column("run_id", INT64, ForeignKey("stored_runs.run_id"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("ms", Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "stored_reuses",
        Column("sweep_id", INT64, ForeignKey("stored_sweeps.sweep_id"), primary_key=True),
        Column("run_uid", Text, primary_key=True),
        Column("point", Text, nullable=False),
        sqlite_with_rowid=False,
    )
