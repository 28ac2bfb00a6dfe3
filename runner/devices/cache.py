"""Compiled kernels, kept on disk by all that went into them."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec
import platformdirs

from runner.devices.binary import Binary
from runner.records.files import HASH_DIGITS, content_hash


def cache_folder() -> Path:
    chosen = os.environ.get("RUNNER_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("kernel-runner")


def cached(key: str, build: Callable[[], Binary]) -> Binary:
    """An entry begins with the hash of its contents, so a damaged one is built again."""
    path = cache_folder() / "binaries" / key
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if entry[:HASH_DIGITS] == content_hash(entry[HASH_DIGITS:]).encode():
            return msgspec.msgpack.decode(entry[HASH_DIGITS:], type=Binary)
    binary = build()
    with contextlib.suppress(OSError):  # a full or read-only cache costs time, not the run
        _write(path, msgspec.msgpack.encode(binary))
    return binary


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content_hash(content).encode() + content)
        draft.replace(path)
