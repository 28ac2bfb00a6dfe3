"""The machines of a sweep. These records are stored with it, so they have no place for a secret."""

from typing import Annotated

from msgspec import Meta

from runner.records.recipe import Record

MAX_SLURM_JOBS = 1000
Seconds = Annotated[float, Meta(ge=0, le=10_000_000)]


class Scheduler(Record, frozen=True, tag="scheduler"):
    """A Dask scheduler that is running. Certificates come from Dask's own configuration."""

    address: str
    wait: Seconds = 60.0


class Slurm(Record, frozen=True, tag="slurm"):
    """conf/cluster/slurm.yaml has the defaults, and says what each field means."""

    jobs: Annotated[int, Meta(ge=1, le=MAX_SLURM_JOBS)]
    gpus: Annotated[int, Meta(ge=0)]
    cores: Annotated[int, Meta(ge=1)]
    memory: str
    walltime: str
    wait: Seconds
    tls: bool
    gpu_type: str | None = None
    queue: str | None = None
    account: str | None = None
    directives: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    setup: str | None = None  # an absolute path: the script itself may export a token
    python: str | None = None
    host: str | None = None
    interface: str | None = None
    logs: str | None = None  # an absolute path
