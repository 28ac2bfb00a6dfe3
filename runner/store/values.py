"""Python's values as both databases can hold them. Nothing that a run reports may fail a write."""

import json
import math
import os
import time
from datetime import UTC, datetime
from decimal import Decimal

Cell = int | float | str | bytes | None

_INT64 = range(-(2**63), 2**63)


def printable(text: str) -> str:
    """NULs and lone surrogates, which no text column takes, become backslash escapes."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def cell(value: object) -> Cell:
    if value is None or isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, int):
        if int(value) in _INT64:
            return int(value)
        return float(Decimal(value))  # unlike float(), this gives an infinity past the range
    number = float(value)  # type: ignore[arg-type]  # NumPy's scalars arrive here too
    return None if math.isnan(number) else number


def plain(value: object) -> object:
    """Nested built-in values as strict JSON holds them: `inf` and `nan` become text."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {printable(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def json_text(value: object) -> str:
    return json.dumps(plain(value), ensure_ascii=False, separators=(",", ":"))


def timestamp(moment: datetime) -> str:
    """Spelt as SQLite's `datetime()` spells it, so that the two compare as text."""
    utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return utc.replace(tzinfo=None).isoformat(" ", "milliseconds")


def unique_id() -> str:
    """The same in no two stores. The time comes first, so that its index grows at one end."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


def is_id(number: int) -> bool:
    return number in _INT64
