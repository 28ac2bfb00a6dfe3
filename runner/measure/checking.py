"""Judges what a launch left behind: outputs, guard bands and read-only inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from runner.measure.buffers import Buffer, fetch
from runner.measure.elements import LEFTOVERS, REUSE_MARK, is_float, numpy_type, poison
from runner.measure.execution import REPEAT_MARK, Execution, Watch, allocates
from runner.measure.inspector import (
    MOST_QUEUED,
    Change,
    Expectation,
    Region,
    Survey,
    Surveyor,
    guard_bands,
)
from runner.measure.judges import Judge
from runner.measure.problem import outputs_of
from runner.measure.tolerances import Bounds, bounds_of, near_miss
from runner.measure.workspace import Workspace
from runner.records.job import fingerprint
from runner.records.schedule import Tensor

MOST_JUDGED = 16  # different outputs that a `check` function is shown, of warm-ups and of samples
_DIGEST_DIGITS = 16
_MOST_FAULTS = 4  # in one message
_MISLEADING = 20  # a first mismatch that many times smaller than the largest looks like rounding
_BY_CHANCE = 32  # of so many wrong bytes, one may well equal the poison
_NEEDS_A_START = (
    ". That launch found old numbers in its outputs and scratch arrays, and around its inputs. "
    "Look for a read outside an array, or a maximum or a minimum with no starting value"
)


@dataclass(frozen=True)
class Verdict:
    fault: str | None  # None: nothing was found wrong
    checksum: str
    digest: str
    max_error: float | None
    surveys: dict[str, Survey]  # by output
    strayed: bool = False  # memory outside the outputs was written


class Checker:
    """`queue` follows each launch on its stream. `fault` or `verdict` then reads what was found."""

    def __init__(self, execution: Execution, space: Workspace, watch: Watch) -> None:
        self._execution = execution
        self._space = space
        self._watch = watch
        self.outputs = [execution.buffers[name] for name in outputs_of(space.job)]
        self._surveyors = [
            Surveyor(space.inspector(b.tensor.dtype), b, self._expectation(b), space.memory)
            for b in self.outputs
        ]
        check = space.job.recipe.check
        self.judge = Judge(check, space, self.outputs) if check else None
        self.batch = 1 if check else MOST_QUEUED  # a function must see the outputs themselves
        self.judgements_left = MOST_JUDGED
        self._passed: set[tuple[str, tuple[int, ...]]] = set()
        self._mark = 0
        self._on_leftovers: list[bool] = []  # of each launch so far
        self._shares_memory = any(r.shared_bytes for s in execution.sequences for r in s.resources)
        self._find_changes = self._change_finder([r for b in space.buffers for r in _regions(b)])
        self._overruns: list[Change] = []  # in guard bands that have since been refilled

    def _change_finder(self, regions: list[Region]) -> Callable[[], list[Change]]:
        dtype = self.outputs[0].tensor.dtype if self.outputs else "float32"
        return self._space.inspector(dtype).change_finder(regions, self._space.memory)

    def note_overruns(self, bands: list[Region]) -> None:
        """Before they are refilled. The next `verdict` has what was found."""
        if bands and not self._overruns:
            self._overruns = self._change_finder(bands)()

    def _expectation(self, buffer: Buffer) -> Expectation:
        name, problem = buffer.tensor.name, self._space.problem
        if name not in problem.expected:
            return Expectation()
        magnitudes = problem.magnitudes[name]
        bounds = bounds_of(self._space.job, name, magnitudes, problem.first_magnitudes.get(name))
        return Expectation(problem.expected[name], bounds, magnitudes.yardstick)

    def passing_zeros(self) -> dict[str, Bounds]:
        """The outputs for which the tolerance cannot tell the answer from zeros."""
        magnitudes = self._space.problem.magnitudes
        return {
            name: surveyor.expected.bounds
            for surveyor in self._surveyors
            if (name := surveyor.buffer.tensor.name) in magnitudes
            if surveyor.expected.bounds.passes_zeros(magnitudes[name])
        }

    def queue(self, mark: int, last: bool = True) -> None:
        """`last` says that a reading comes next."""
        self._execution.collect()
        self._on_leftovers.append(mark in LEFTOVERS)
        self._mark = REPEAT_MARK if mark in LEFTOVERS else mark  # an answer may hold leftovers
        for surveyor in self._surveyors:
            surveyor.queue(self._mark, summed=last)

    def forget(self) -> None:
        """Launches that were only timed."""
        for surveyor in self._surveyors:
            surveyor.forget()

    def check(self, mark: int) -> Verdict:
        self.queue(mark)
        return self.verdict()

    def fault(self) -> str | None:
        """In the outputs of any launch since the last reading. Damage elsewhere lasts, so it can
        wait for a `verdict`."""
        faults, latest = self._read()
        return "; ".join(faults[-_MOST_FAULTS:]) or self._judged(latest, always=False)

    def verdict(self) -> Verdict:
        faults, latest = self._read()
        found = self._overruns + self._find_changes()
        changes = list(dict.fromkeys(_describe_change(*each) for each in found))
        if changes and len(self._execution.sequences) > 1:
            changes[-1] += ". In an array that is cut, indices count from the chunk's start"
        checksums = self._space.problem.checksums
        if (digest := _digest(latest)) not in checksums:
            pairs = zip(self._surveyors, latest, strict=True)
            checksums[digest] = _checksum([each.total(survey) for each, survey in pairs])
        return Verdict(
            fault="; ".join((changes + faults)[-_MOST_FAULTS:]) or self._judged(latest, True),
            checksum=checksums[digest],
            digest=digest,
            max_error=max(s.max_error for s in latest) if self._space.problem.expected else None,
            surveys={b.tensor.name: s for b, s in zip(self.outputs, latest, strict=True)},
            strayed=bool(changes),
        )

    def _read(self) -> tuple[list[str], list[Survey]]:
        faults, latest = [], []
        for surveyor in self._surveyors:
            surveys = surveyor.read()
            latest.append(surveys[-1])
            if failed := [at for at in range(-len(surveys), 0) if surveys[at].mismatches]:
                text = self._describe(surveyor, surveys[failed[-1]], failed[-1] == -1)
                faults.append(text + _NEEDS_A_START * all(self._on_leftovers[at] for at in failed))
        # A job that fails only on new inputs has passed with the same barriers and shared memory.
        if faults and self._shares_memory and self._mark != REUSE_MARK:
            faults[-1] += ". Shared memory starts with old numbers" * bool(self._mark)
            faults[-1] += ". If a __syncthreads() may be missing, try sanitize=true"
        return faults, latest

    def _judged(self, surveys: list[Survey], always: bool) -> str | None:
        """Past the cap, outputs are judged only if another number of them is unwritten."""
        if not self.judge:
            return None
        unwritten = tuple(survey.unwritten for survey in surveys)
        if (key := (_digest(surveys), unwritten)) in self._passed:
            return None
        if not always and self.judgements_left < 1 and unwritten in {n for _, n in self._passed}:
            return None
        self.judgements_left -= 1
        self._watch("checking the outputs", None)
        if not (fault := self.judge.fault(self._mark)):
            self._passed.add(key)
        return fault and fault + _NEEDS_A_START * self._on_leftovers[-1]

    def _describe(self, surveyor: Surveyor, survey: Survey, still_there: bool) -> str:
        buffer, expected, device = surveyor.buffer, surveyor.expected, self._space.device
        tensor, place = buffer.tensor, _place(buffer, survey.first)
        offset = survey.first * numpy_type(tensor.dtype).itemsize
        wanted = fetch(device, expected.address + offset, tensor.dtype, ())[()]
        # Complex numbers are counted by their parts.
        at_least = "at least " * (np.iscomplexobj(wanted) and survey.mismatches < tensor.size)
        if survey.unwritten == survey.mismatches:
            return (
                f"{at_least}{_elements(survey.unwritten)} never written in '{tensor.name}' "
                f"(first at {place}, expected {wanted!s})"
            )
        found = fetch(device, buffer.address + offset, tensor.dtype, ())[()]
        bounds = expected.bounds
        still_there = still_there and bool(found != wanted)  # a late thread may have mended it
        text = (
            f"{place} {f'is {found!s}, expected' if still_there else 'was not'} {wanted!s}; "
            f"{at_least}{survey.mismatches:,} of {tensor.size:,} elements differ"
            + (f" by more than {bounds}" if bounds.rtol or bounds.atol else "")
        )
        by_chance = found.itemsize == 1 and survey.unwritten * _BY_CHANCE < survey.mismatches
        if survey.unwritten and not by_chance:
            were = "may never have been" if found.itemsize == 1 else "were never"
            return f"{text}, and {survey.unwritten:,} of those {were} written"
        if is_float(tensor.dtype) and not (still_there and np.isnan(found)):
            magnitudes = self._space.problem.magnitudes[tensor.name]
            advice = near_miss(tensor.dtype, bounds, magnitudes, survey.worst_share)
            error = abs(float(found.real) - float(wanted.real))
            if not advice and still_there and survey.max_error > _MISLEADING * error:
                advice = f"The largest error is {survey.max_error:.3g}"
            return f"{text}. {advice}" if advice else text
        if allocates(self._execution) and is_float(tensor.dtype):
            text += ". Memory from cudaMalloc starts as NaN"
        elif is_float(tensor.dtype):
            text += ". NaN also comes from reading unwritten memory, or outside an array"
        is_zeroed = any(tensor.name in each.zeroed for each in self._execution.sequences)
        if (
            self._mark == 0
            and tensor.role == "out"
            and not is_zeroed
            and survey.mismatches * 2 > tensor.size
            and _holds_poison(tensor, found, wanted)
        ):
            return (
                f"{text}. A kernel that adds into '{tensor.name}' needs 'zero: {tensor.name}' first"
            )
        return text


def _holds_poison(tensor: Tensor, found: Any, wanted: Any) -> bool:
    """Whether `found` may be the sum of the poison and the answer."""
    if is_float(tensor.dtype) or tensor.dtype == "bool":
        return True
    return set(np.subtract([found], [wanted]).tobytes()) == set(poison(tensor.dtype, 0))


def _digest(surveys: list[Survey]) -> str:
    return fingerprint([survey.digest for survey in surveys])[:_DIGEST_DIGITS]


def _regions(buffer: Buffer) -> list[Region]:
    regions = guard_bands(buffer)
    if buffer.tensor.role == "in" and buffer.nbytes:
        regions.append(Region(buffer, buffer.address, buffer.nbytes, buffer.initial))
    return regions


def _describe_change(region: Region, count: int, first: int) -> str:
    buffer, name = region.buffer, region.buffer.tensor.name
    if region.address == buffer.address and region.original:
        return (
            f"{_elements(count)} changed in the read-only input '{name}' "
            f"(first at {_place(buffer, first)}); if that is meant, give it 'role: inout', "
            "or pass a scratch array that is filled from it"
        )
    item_bytes = numpy_type(buffer.tensor.dtype).itemsize
    index = (region.address - buffer.address) // item_bytes + first
    side = "before the start" if index < 0 else "past the end"
    at_least = "at least " if count * item_bytes == region.nbytes else ""
    return f"{at_least}{_elements(count)} written {side} of '{name}' (first at {name}[{index}])"


def _elements(count: int) -> str:
    return "1 element was" if count == 1 else f"{count:,} elements were"


def _place(buffer: Buffer, flat: int) -> str:
    index = np.unravel_index(flat, buffer.tensor.shape or (1,))
    return f"{buffer.tensor.name}[{', '.join(map(str, index))}]"


def _checksum(totals: list[float | int]) -> str:
    whole = sum(total for total in totals if isinstance(total, int)) % 2**64
    reals = [total for total in totals if isinstance(total, float)]
    if not reals:
        return str(whole)
    total = float(sum(reals) + (whole - 2**64 * (whole >= 2**63)))
    return str(int(total)) if math.isfinite(total) and total.is_integer() else repr(total)
