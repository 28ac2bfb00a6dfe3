"""Starts a scheduler in this process, and Dask workers as Slurm jobs, through dask-jobqueue."""

import logging
import shlex
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dask_jobqueue import SLURMCluster

from runner.devices.cache import cache_folder
from runner.records.cluster import Slurm
from runner.records.errors import RefusedError


@contextmanager
def submitted(slurm: Slurm, remark: Callable[[str], None]) -> Iterator[Any]:
    """At the end the jobs are cancelled, and the sweep's certificate is deleted."""
    if not shutil.which("sbatch"):
        raise RefusedError("cluster: there is no 'sbatch' here. Start the sweep on a login node")
    logs = Path(slurm.logs or cache_folder() / "slurm").absolute()
    with ExitStack() as stack:
        try:
            logs.mkdir(parents=True, exist_ok=True)
            private = stack.enter_context(tempfile.TemporaryDirectory(prefix="tls-", dir=logs))
            cluster = SLURMCluster(**_job(slurm, logs), **_scheduler(slurm, private))
            stack.callback(cluster.close)
            cluster.scale(jobs=slurm.jobs)
            cluster.sync(_submission, cluster)
        except (OSError, RuntimeError, ValueError) as error:
            cause = str(error).rpartition("stderr:")[2].strip()
            raise RefusedError(f"cluster: cannot start Slurm's jobs: {cause}") from None
        ids = ", ".join(sorted(str(job.job_id) for job in cluster.workers.values()))
        remark(f"cluster: submitted to Slurm as {ids}, with output in {logs}")
        yield cluster


async def _submission(cluster: Any) -> None:
    """`scale` returns at once, and would only log what `sbatch` objects to."""
    await cluster


def _job(slurm: Slurm, logs: Path) -> dict[str, object]:
    gres = ":".join(filter(None, ("gpu", slurm.gpu_type, str(slurm.gpus))))
    output = shlex.quote(f"{logs}/%j.out")
    prologue = [f"module load {shlex.quote(module)}" for module in slurm.modules]
    # Without an interface, a worker listens where it has a route to the scheduler.
    return {
        "job_name": "kernel-runner",
        "cores": 1,  # Dask's own threads have nothing to do
        "job_cpu": slurm.cores,
        "processes": 1,
        "memory": slurm.memory,
        "walltime": slurm.walltime,
        "queue": slurm.queue,
        "account": slurm.account,
        "python": shlex.quote(slurm.python or sys.executable),
        "job_extra_directives": [
            f"--output={output}",
            *([f"--gres={gres}"] if slurm.gpus else []),
            *slurm.directives,
        ],
        "job_script_prologue": [
            *prologue,
            *([f"source {shlex.quote(slurm.setup)}"] if slurm.setup else []),
        ],
        "worker_extra_args": ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    }


def _scheduler(slurm: Slurm, private: str) -> dict[str, object]:
    """Given neither a host nor an interface, Dask would look for a route to the internet."""
    host = (
        {} if slurm.interface and not slurm.host else {"host": slurm.host or socket.gethostname()}
    )
    return {
        "interface": slurm.interface,
        "scheduler_options": {**host, "dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "security": slurm.tls or None,
        "shared_temp_directory": private,
        "silence_logs": logging.CRITICAL,
    }
