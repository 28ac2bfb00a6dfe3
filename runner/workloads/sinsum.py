"""The standard inputs of `sinsum`, and its reference answer."""

import math
from decimal import Decimal, localcontext

import numpy as np
from numpy.typing import NDArray

_BLOCK_ELEMENTS = 2**14
_DIGITS = 40  # leaves more than float64's after 10¹² turns of one radian

_Turn = tuple[Decimal, Decimal]  # cosine, sine


def sines(shape: tuple[int]) -> NDArray[np.float32]:
    """sin i."""
    return _wave(shape[0], first=0, step=1, cosine=False)


def cosines(shape: tuple[int]) -> NDArray[np.float32]:
    """cos(2i - 5)."""
    return _wave(shape[0], first=-5, step=2, cosine=True)


def reference(a: NDArray[np.float32], b: NDArray[np.float32], terms: int) -> NDArray[np.float32]:
    """The sum's closed form, in float64."""
    amplitude = math.sin(terms / 2) / math.sin(0.5)
    out = np.empty(len(a), np.float32)
    for left in range(0, len(a), _BLOCK_ELEMENTS):
        block = slice(left, left + _BLOCK_ELEMENTS)
        out[block] = amplitude * np.sin((terms - 1) / 2 + a[block].astype(np.float64) * b[block])
    return out


def _wave(count: int, first: int, step: int, cosine: bool) -> NDArray[np.float32]:
    """By the addition theorem, since the last bit of a library's sine differs between machines."""
    width = min(count, _BLOCK_ELEMENTS)
    cos, sin = np.array(_turns(0, step, width)).T.copy()
    out = np.empty((-(-count // width), width), np.float32)
    for row, (c, s) in zip(out, _turns(first, step * width, len(out)), strict=True):
        row[:] = c * cos - s * sin if cosine else s * cos + c * sin
    return out.reshape(-1)[:count]


def _turns(first: int, step: int, count: int) -> list[tuple[float, float]]:
    with localcontext(prec=_DIGITS):
        turn, stride, turns = _turn(first), _turn(step), []
        for _ in range(count):
            turns.append((float(turn[0]), float(turn[1])))
            turn = _times(turn, stride)
    return turns


def _turn(radians: int) -> _Turn:
    if abs(radians) > 1:
        return _times(_times(half := _turn(radians // 2), half), _turn(radians % 2))
    series = [Decimal(radians**k * (-1) ** (k // 2)) / math.factorial(k) for k in range(_DIGITS)]
    return sum(series[0::2], Decimal()), sum(series[1::2], Decimal())


def _times(one: _Turn, other: _Turn) -> _Turn:
    return one[0] * other[0] - one[1] * other[1], one[0] * other[1] + one[1] * other[0]
