"""How close is close enough: it follows the size of the expected output."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, cast

import numpy as np

from runner.measure.elements import DEFAULT_TOLERANCES, HostArray, is_float, numpy_type, part_of
from runner.records.errors import RefusedError
from runner.records.job import Job
from runner.records.recipe import DType

ATOL_SHARE = 1 / 20  # of an output's typical size: the most that a default `atol` allows
NOISE_SHARE = 2e-6  # of the largest element: below it lies what a reference makes of a true zero
DWARFED_SHARE = 1e-3  # of the typical size
MASK_SHARE = 1 / 3  # of the elements: a largest size that so many have is a mask
ROUNDING_FACTOR = 10  # an error within this many default `rtol`s may be rounding,
ROUNDING_SHARE = 0.05  # unless it is this large,
NEAR_FACTOR = 100  # or this many times what was allowed
HEADROOM = 2  # of a suggested tolerance, for other inputs
SECOND_PROBLEM_FACTOR = 4  # an error that just passed on one seed stays within this on others
_BLOCK = 1 << 18
_SAMPLE = 1 << 16  # elements that a median is taken of
_FEW = 256
_FEWEST = 4  # elements that may set the scale


@dataclass(frozen=True)
class Magnitudes:
    """Of an expected output's finite elements."""

    typical: float  # the median of those that are not zero
    above_noise: float  # the same, without those that vanish beside the largest
    scale: float  # the same, but of those that the rest dwarfs, as a mask of -1e9 does, if any
    largest: float
    nonzero: int
    nans: int
    finite: bool

    @property
    def yardstick(self) -> float:
        """The typical size, unless a mask has raised it."""
        return min(self.typical, max(self.scale, 1))


def magnitudes_of(array: HostArray, mask: float | None = None) -> Magnitudes:
    """Elements of the size `mask` count as zeros."""
    flat = array.reshape(-1)
    working = flat.dtype if flat.dtype.kind in "fc" and flat.itemsize >= 4 else np.float32
    largest, nonzero, nans, finite, kept = 0.0, 0, 0, True, [np.empty(0)]
    for start in range(0, flat.size, _BLOCK):
        sizes = np.abs(flat[start : start + _BLOCK].astype(working, copy=False))
        if mask:
            sizes[sizes == mask] = 0
        if not np.isfinite(top := sizes.max()):
            nans, finite = nans + int(np.isnan(sizes).sum()), False
            sizes[~np.isfinite(sizes)] = 0
            top = sizes.max()
        largest, nonzero = max(largest, float(top)), nonzero + int(np.count_nonzero(sizes > 0))
        sample = sizes[:: flat.size // _SAMPLE | 1]
        kept.append(sample[sample > 0] if sample.any() else sizes[sizes > 0][:_FEW])
    sizes = np.concatenate(kept)
    typical = _median(sizes)
    above_noise = _median(sizes[sizes > NOISE_SHARE * largest]) or largest
    dwarfed = sizes[sizes < DWARFED_SHARE * typical]
    scale = _median(dwarfed) if len(dwarfed) >= max(_FEWEST, len(sizes) / 100) else typical
    if not mask and scale > 1 and np.mean(sizes == largest) >= MASK_SHARE:
        rest = magnitudes_of(array, mask=largest)
        scale = min(scale, rest.scale) if rest.nonzero >= _FEWEST else scale
    return Magnitudes(typical, above_noise, scale, largest, nonzero, nans, finite)


def _median(sizes: HostArray) -> float:
    return float(np.median(sizes)) if sizes.size else 0.0


def limits_of(dtype: DType) -> Any:
    """As `numpy.finfo`, which does not know the narrow types."""
    element = numpy_type(part_of(dtype))
    if element.type.__module__ == "numpy":
        return np.finfo(element) if is_float(dtype) else np.iinfo(element)
    import ml_dtypes  # slow to import

    return cast(Any, ml_dtypes).finfo(element)


def largest_step(dtype: DType, expected: Magnitudes) -> float:
    """About the gap between neighbouring floats at the largest element. Integers never round."""
    return float(limits_of(dtype).eps) * expected.largest if is_float(dtype) else math.inf


@dataclass(frozen=True)
class Bounds:
    rtol: float = 0.0
    atol: float = 0.0

    def __str__(self) -> str:
        return f"rtol={self.rtol:.3g}, atol={self.atol:.3g}"

    def passes_zeros(self, expected: Magnitudes) -> bool:
        size = expected.largest
        return expected.finite and 0 < size <= self.atol + self.rtol * size


def bounds_of(job: Job, name: str, expected: Magnitudes, first: Magnitudes | None) -> Bounds:
    """With `first`, these are for a second problem: there to find mistakes, not unlucky roundings.

    A lone sum may then be small by chance, which makes its error no smaller. And terms that had
    one sign may now cancel, which `rtol` alone does not allow for.
    """
    if first is None:
        return _own_bounds(job, name, expected)
    only_seed_differs = not job.recipe.recheck_changes
    larger = only_seed_differs and first.typical > expected.typical
    bounds = _own_bounds(job, name, first if larger else expected)
    if not is_float(job.recipe.program.arrays[name].dtype):
        return bounds
    if not only_seed_differs:
        bounds = Bounds(bounds.rtol, max(bounds.atol, bounds.rtol * expected.scale))
    room = SECOND_PROBLEM_FACTOR
    wider = Bounds(room * bounds.rtol, room * bounds.atol)
    return bounds if wider.passes_zeros(expected) else wider


def _own_bounds(job: Job, name: str, expected: Magnitudes) -> Bounds:
    program, scope = job.recipe.program, job.scope()
    array = program.arrays[name]
    if array.tolerance is None:
        return default_bounds(array.dtype, expected)
    key = f"{program.origin}: tolerance"
    rtol, atol = scope.number(array.tolerance.rtol, key), scope.number(array.tolerance.atol, key)
    if min(rtol, atol) < 0:
        raise RefusedError(f"{key}: {min(rtol, atol)} is less than 0")
    return Bounds(rtol, atol)


def default_bounds(dtype: DType, expected: Magnitudes) -> Bounds:
    """Small outputs keep `atol` while they can: `1 - cosf(x)` errs as much near 0 as elsewhere."""
    if not is_float(dtype):
        return Bounds()
    rtol, atol = DEFAULT_TOLERANCES[part_of(dtype)]
    if expected.typical > 1:
        return Bounds(rtol, atol * expected.yardstick)
    step = float(limits_of(dtype).smallest_subnormal)
    return Bounds(rtol, max(min(atol, ATOL_SHARE * expected.above_noise or atol), step))


def near_miss(dtype: DType, bounds: Bounds, expected: Magnitudes, worst: float) -> str | None:
    """`worst` is the largest error, as a share of its element's size plus the yardstick."""
    if not (is_float(dtype) and expected.typical):
        return None
    epsilon = float(limits_of(dtype).eps)
    allowed = max(bounds.rtol + bounds.atol / expected.yardstick, epsilon)
    rounding = min(ROUNDING_FACTOR * DEFAULT_TOLERANCES[part_of(dtype)][0], ROUNDING_SHARE)
    if not worst <= min(rounding, NEAR_FACTOR * allowed):
        return None
    rtol = _one_digit(max(bounds.rtol, HEADROOM * worst), ROUND_CEILING)
    atol = _one_digit(max(bounds.atol, HEADROOM * worst * expected.yardstick), ROUND_CEILING)
    return (
        f"This looks like rounding: 'tolerance: {{rtol: {rtol}, atol: {atol}}}' would pass. "
        "But first rule out a small mistake, such as a dropped term"
    )


def too_loose(name: str, dtype: DType, bounds: Bounds, expected: Magnitudes) -> str:
    default = default_bounds(dtype, expected).atol
    atol = _one_digit(min(default, ATOL_SHARE * expected.above_noise), ROUND_FLOOR)
    return (
        f"zeros would pass for '{name}', whose elements are about {expected.typical:.2g}, "
        f"with {bounds}. Use atol={atol}" + (" and an rtol below 1" if bounds.rtol >= 0.5 else "")
    )


def _one_digit(value: float, rounding: str) -> str:
    rounded = Context(prec=1, rounding=rounding).create_decimal(f"{value:.6g}")
    return f"{float(rounded):g}"
