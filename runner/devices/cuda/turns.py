"""Sweeps on one host take turns on a GPU, so that neither times the other's work."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from runner.devices.cuda.info import gpu_uuid

FOLDER = Path("/tmp")  # not TMPDIR: all users and all workers must meet at the same file


@contextlib.contextmanager
def turn_on(gpu_index: int) -> Iterator[None]:
    """The lock ends with its process, however that ends."""
    descriptor = _open(FOLDER / f"kernel-runner-{gpu_uuid(gpu_index)}.lock")
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _open(path: Path) -> int:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError:  # perhaps another user's, which O_CREAT may not open in /tmp
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    os.fchmod(descriptor, 0o444)
    return descriptor
