"""Sweeps on one host take turns on a GPU, so that neither times the other's work."""

import contextlib
import fcntl
import itertools
import os
from collections.abc import Iterator
from functools import cache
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


@cache
def announce(gpu_index: int) -> None:
    """Says, before it has a context and for as long as it lives, that this process takes turns."""
    for path in _places(gpu_index):
        descriptor = _open(path)
        if _locks(descriptor, fcntl.LOCK_EX):
            return
        os.close(descriptor)


def announced(gpu_index: int) -> int:
    count = 0
    for path in itertools.takewhile(Path.exists, _places(gpu_index)):
        descriptor = _open(path)
        count += not _locks(descriptor, fcntl.LOCK_SH)
        os.close(descriptor)
    return count


def _places(gpu_index: int) -> Iterator[Path]:
    return (FOLDER / f"kernel-runner-{gpu_uuid(gpu_index)}.{at}.lock" for at in itertools.count())


def _locks(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open(path: Path) -> int:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError:  # perhaps another user's, which O_CREAT may not open in /tmp
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    os.fchmod(descriptor, 0o444)
    return descriptor
