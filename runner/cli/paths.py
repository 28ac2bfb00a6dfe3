"""Paths as users type them, and the files that commands write there."""

import os
from collections.abc import Sequence
from pathlib import Path

from runner.records.errors import RefusedError


def typed_path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises for ~old.html)


def output_path(text: str, suffixes: Sequence[str], what: str) -> Path:
    """A slip of the hand must not replace a kernel or the store."""
    path = typed_path(text)
    if path.is_dir():
        raise RefusedError(f"{path} is a folder. Name a file, such as {path / what}{suffixes[0]}")
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in suffixes:
        raise RefusedError(
            f"{path} exists and is no {suffixes[0]} file, so a {what} will not replace it"
        )
    return path


def write_file(path: Path, content: bytes) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except FileExistsError:
        raise RefusedError(f"cannot write {path}: {path.parent} is not a folder") from None
    except OSError as error:
        raise RefusedError(f"cannot write {path}: {error.strerror}") from None
    return str(path)
