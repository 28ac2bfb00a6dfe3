"""Text files of numbers separated by white space, as course labs keep their cases."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

MAX_FILE_BYTES = 2**31  # about a minute of reading; larger arrays belong in .npy files
_BLOCK_CHARACTERS = 2**18  # words cost 60 bytes each, so only a block of them exists at a time
_MAX_WORD = 2000  # the exact decimal form of any float64 is shorter
_EXACT_BELOW = 2**53  # float64 holds every integer up to here


@dataclass(frozen=True)
class _Block:
    """A stretch of a file that begins and ends between words."""

    path: Path
    first_line: int
    text: str
    skipped: int = 0  # its leading words that belong to the header

    def words(self) -> list[str]:
        return self.text.split()[self.skipped :]

    def error(self, word: int, cause: str) -> ValueError:
        before = self.skipped + word
        line = self.first_line
        for text in self.text.split("\n"):
            before -= len(text.split())
            if before < 0:
                break
            line += 1
        return ValueError(f"{self.path}, line {line}: {cause}")


def read_numbers(path: Path | str, dtype: DTypeLike) -> NDArray[Any]:
    """Every number in the file, as a flat array."""
    parts = [_parse(block, np.dtype(dtype)) for block in _blocks(Path(path))]
    return np.concatenate([np.empty(0, dtype), *parts])


def read_counted(path: Path | str, header: int, dtype: DTypeLike) -> NDArray[Any]:
    """An array whose shape is the file's first `header` numbers; exactly its elements follow."""
    path = Path(path)
    shape, blocks = _split_header(path, header)
    count = math.prod(shape)
    extents = " × ".join(f"{extent:,}" for extent in shape)
    promise = f"the header promises {extents} number{'' if count == 1 else 's'}"
    size = path.stat().st_size
    if count > size // 2:  # each takes a digit and a separator at least
        raise ValueError(f"{path}: {promise}, but the file has only {size:,} bytes")

    numbers, filled = np.empty(count, dtype), 0
    for block in blocks:
        values = _parse(block, numbers.dtype)
        if filled + len(values) > count:
            raise block.error(count - filled, f"{promise}, but more follow")
        numbers[filled : filled + len(values)] = values
        filled += len(values)
    if filled < count:
        raise ValueError(f"{path}: {promise}, but the file ends after {filled:,}")
    return numbers.reshape(shape)


def _split_header(path: Path, header: int) -> tuple[list[int], Iterator[_Block]]:
    shape: list[int] = []
    blocks = _blocks(path)
    for block in blocks:
        words = block.words()[: header - len(shape)]
        for position, word in enumerate(words):
            try:
                shape.append(_whole(word, np.dtype(np.uint64)))
            except ValueError:
                sizes = "its count" if header == 1 else f"its {header} sizes"
                cause = f"the file must begin with {sizes}, but {_quote(word)} is no size"
                raise block.error(position, cause) from None
        if len(shape) == header:
            return shape, chain([_Block(path, block.first_line, block.text, len(words))], blocks)
    cause = f"the file ends within its header of {header} sizes" if shape else "the file is empty"
    raise ValueError(f"{path}: {cause}")


def _blocks(path: Path) -> Iterator[_Block]:
    if not path.is_file():
        raise ValueError(f"{path}: {'not a plain file' if path.exists() else 'no such file'}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path}: a text file may have {MAX_FILE_BYTES // 2**30} GiB at most")
    line, unfinished = 1, ""
    with path.open(encoding="utf-8-sig") as file:
        try:
            while text := file.read(_BLOCK_CHARACTERS):
                text = unfinished + text
                unfinished = "" if text[-1].isspace() else text.rsplit(maxsplit=1)[-1]
                if len(unfinished) > _MAX_WORD:
                    last_line = _Block(path, line + text.count("\n"), unfinished)
                    raise last_line.error(0, f"{_quote(unfinished)} is not a number")
                yield _Block(path, line, text[: len(text) - len(unfinished)])
                line += text.count("\n")
        except UnicodeDecodeError:
            raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8 or ASCII") from None
    yield _Block(path, line, unfinished)


def _parse(block: _Block, dtype: np.dtype[Any]) -> NDArray[Any]:
    with suppress(ValueError, OverflowError):
        return _parse_quickly(block, dtype)
    words = block.words()
    values = np.empty(len(words), dtype)
    convert = _whole if dtype.kind in "iu" else _real
    for position, word in enumerate(words):
        try:
            values[position] = convert(word, dtype)
        except ValueError as error:
            raise block.error(position, f"{_quote(word)} {error}") from None
    return values


def _parse_quickly(block: _Block, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Raises where some word needs a closer look."""
    if not block.text.strip():
        return np.empty(0, dtype)
    reals = np.loadtxt([block.text.replace("\n", " ")], comments=None, ndmin=1)[block.skipped :]
    with np.errstate(all="ignore"):
        values = reals.astype(dtype)
    if dtype.kind == "f":
        return np.asarray_chkfinite(values)
    if (values == reals).all() and (abs(reals) < _EXACT_BELOW).all():
        return values
    return np.fromiter(map(int, block.words()), dtype)


def _decimal(word: str) -> Decimal:
    if "," in word:
        raise ValueError("has a comma: write decimals with a point, and spaces between numbers")
    try:
        number = Decimal(word)
    except InvalidOperation:
        raise ValueError("is not a number") from None
    if "_" in word or not number.is_finite():
        raise ValueError("is not a number")
    return number


def _whole(word: str, dtype: np.dtype[Any]) -> int:
    """By way of Decimal, since a float would round 64-bit values."""
    number, limits = _decimal(word), np.iinfo(dtype)
    if not limits.min <= number <= limits.max:
        raise ValueError(f"is outside the range of {dtype}, {limits.min} to {limits.max}")
    if number != number.to_integral_value():
        raise ValueError("is not a whole number")
    return int(number)


def _real(word: str, dtype: np.dtype[Any]) -> float:
    number = float(_decimal(word))
    with np.errstate(over="ignore"):
        if not np.isfinite(dtype.type(number)):
            raise ValueError(f"is too large for {dtype}")
    return number


def _quote(word: str) -> str:
    return repr(word if len(word) <= 30 else word[:30] + "…")
