"""Judges what a launch left behind: outputs, guard bands and read-only inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from runner.measure.buffers import Buffer, fetch
from runner.measure.elements import DEFAULT_TOLERANCES, is_float, numpy_type, part_of
from runner.measure.execution import Execution
from runner.measure.inspector import Region, Survey
from runner.measure.judges import judge
from runner.measure.problem import outputs_of
from runner.measure.workspace import Workspace
from runner.records.errors import RefusedError
from runner.records.job import fingerprint

_DIGEST_DIGITS = 16
_MOST_FAULTS = 4  # in one message


@dataclass(frozen=True)
class Verdict:
    fault: str | None  # None: nothing was found wrong
    checksum: str
    digest: str
    max_error: float | None
    strayed: bool = False  # memory outside the outputs was written


class Checker:
    def __init__(self, execution: Execution, space: Workspace) -> None:
        self._execution = execution
        self._space = space
        self._outputs = [execution.buffers[name] for name in outputs_of(space.job)]
        self._surveyors = [
            space.inspector(buffer.tensor.dtype).surveyor(
                buffer,
                space.problem.expected.get(buffer.tensor.name),
                self._tolerance(buffer),
                space.memory,
            )
            for buffer in self._outputs
        ]
        self._shares_memory = any(r.shared_bytes for s in execution.sequences for r in s.resources)
        inspector = space.inspector(self._outputs[0].tensor.dtype if self._outputs else "float32")
        regions = [region for buffer in space.buffers for region in _regions(buffer)]
        self._find_changes = inspector.change_finder(regions, space.memory)

    def _tolerance(self, buffer: Buffer) -> tuple[float, float]:
        program, scope = self._space.job.recipe.program, self._space.job.scope()
        tolerance = program.arrays[buffer.tensor.name].tolerance
        if tolerance is None:
            return DEFAULT_TOLERANCES.get(part_of(buffer.tensor.dtype), (0, 0))
        key = f"{program.origin}: tolerance"
        rtol, atol = scope.number(tolerance.rtol, key), scope.number(tolerance.atol, key)
        if min(rtol, atol) < 0:
            raise RefusedError(f"{key}: {min(rtol, atol)} is less than 0")
        return rtol, atol

    def check(self, mark: int) -> Verdict:
        return self.queue(mark)()

    def queue(self, mark: int) -> Callable[[], Verdict]:
        """Queues the reading of the outputs; calling the result gives the verdict."""
        self._execution.collect()
        readers = [surveyor(mark) for surveyor in self._surveyors]
        return lambda: self._verdict([read() for read in readers])

    def _verdict(self, surveys: list[Survey]) -> Verdict:
        space = self._space
        changes = list(dict.fromkeys(_describe_change(*each) for each in self._find_changes()))
        faults = changes + [
            self._describe_mismatch(buffer, survey)
            for buffer, survey in zip(self._outputs, surveys, strict=True)
            if survey.mismatches
        ]
        if len(faults) > len(changes) and self._shares_memory:
            faults[-1] += ". If a __syncthreads() may be missing, try sanitize=true"
        fault = "; ".join(faults[-_MOST_FAULTS:]) or judge(space, self._outputs)
        return Verdict(
            fault=fault,
            checksum=_checksum([survey.total for survey in surveys]),
            digest=fingerprint([survey.digest for survey in surveys])[:_DIGEST_DIGITS],
            max_error=max(s.max_error for s in surveys) if space.problem.expected else None,
            strayed=bool(changes),
        )

    def _describe_mismatch(self, buffer: Buffer, survey: Survey) -> str:
        tensor, device = buffer.tensor, self._space.device
        offset = survey.first * numpy_type(tensor.dtype).itemsize
        found = fetch(device, buffer.address + offset, tensor.dtype, ())[()]
        expected = self._space.problem.expected[tensor.name] + offset
        wanted = fetch(device, expected, tensor.dtype, ())[()]
        place = _place(buffer, survey.first)
        if survey.unwritten == survey.mismatches:
            return (
                f"{_elements(survey.unwritten)} never written in '{tensor.name}' "
                f"(first at {place}, expected {wanted!s})"
            )
        rtol, atol = self._tolerance(buffer)
        allowed = f" by more than rtol={rtol:.3g}, atol={atol:.3g}" if rtol or atol else ""
        text = (
            f"{place} is {found!s}, expected {wanted!s}; "
            f"{survey.mismatches:,} of {tensor.size:,} elements differ{allowed}"
        )
        if survey.unwritten:
            return f"{text}, and {survey.unwritten:,} of those were never written"
        if is_float(tensor.dtype) and not np.isnan(found):
            return text
        if buffer.tensor.role == "out" and survey.mismatches * 2 > tensor.size:
            return (
                f"{text}. A kernel that adds into '{tensor.name}' needs 'zero: {tensor.name}' first"
            )
        if is_float(tensor.dtype):
            return f"{text}. NaN also comes from reading unwritten memory, or outside an array"
        return text


def _regions(buffer: Buffer) -> list[Region]:
    regions = [
        Region(buffer, buffer.address + buffer.nbytes, buffer.margin),
        Region(buffer, buffer.address - buffer.margin, buffer.margin),
    ]
    if buffer.tensor.role == "in":
        regions.append(Region(buffer, buffer.address, buffer.nbytes, buffer.initial))
    return [region for region in regions if region.nbytes]


def _describe_change(region: Region, count: int, first: int) -> str:
    buffer, name = region.buffer, region.buffer.tensor.name
    if region.original:
        return (
            f"{_elements(count)} changed in the read-only input '{name}' "
            f"(first at {_place(buffer, first)}); if that is meant, give it 'role: inout'"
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
    total = float(sum(reals) + whole)
    return str(int(total)) if math.isfinite(total) and total.is_integer() else repr(total)
