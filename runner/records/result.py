"""Runs as they come back from the store."""

from msgspec import Struct

from runner.records.errors import Status
from runner.records.expressions import Scalar


class Result(Struct, frozen=True, kw_only=True):
    """A row of the `results` view."""

    run_id: int
    sweep_id: int
    started_at: str
    workload: str
    variant: str
    tile: Scalar
    mask_width: Scalar
    streams: int | None
    params: dict[str, Scalar]
    data: str | None
    status: Status
    message: str | None
    checksum: str | None
    digest: str | None
    max_error: float | None
    timed: str
    cache: str
    precision: str | None
    median_ms: float | None
    min_ms: float | None
    noise: float | None
    samples: int
    throttled: bool | None
    gflops: float | None
    gb_per_s: float | None
    registers: int | None
    spill_bytes: int | None
    shared_bytes: int | None
    occupancy: float | None
    device_id: int
    device: str
    device_name: str
    problem_hash: str
    config_hash: str
    source_hash: str
    job_hash: str


class Provenance(Struct, frozen=True, kw_only=True):
    """Where a sweep came from: the columns of the `sweeps` view that its caller knows."""

    command: str
    host: str
    git_commit: str | None
    git_dirty: bool | None
    versions: dict[str, str]


class Summary(Struct, frozen=True, kw_only=True):
    """A sweep as it ended."""

    sweep_id: int
    results: list[Result]
    baselines: dict[str, str] = {}  # for each workload, the variant that speed-ups compare with
    metrics: dict[int, dict[str, float]] = {}  # by run
    interrupted: bool = False
