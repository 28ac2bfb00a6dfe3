"""Running a job once with its data resident on the device, and what the pipeline has in common."""

import contextlib
import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from runner.devices.interface import Event
from runner.measure.buffers import Buffer
from runner.measure.sequence import LaunchSequence, Span
from runner.measure.workspace import Workspace
from runner.records.schedule import Schedule

REPEAT_MARK = 1  # a second poison, for an integer output that happens to equal the first
_FLUSH = ctypes.CDLL(None).fflush

Watch = Callable[[str, float | None], None]
"""Announces what comes next and the seconds that it may take; None for work on the host."""


@dataclass(frozen=True)
class Sample:
    """Can be read once the device has been synchronised."""

    start: Event
    end: Event
    durations: Sequence[Span] = ()  # summed by name into metrics
    moments: Sequence[tuple[str, Event]] = ()  # metrics that count from the start

    @property
    def ms(self) -> float:
        return self.end.ms_since(self.start)

    def metrics(self) -> dict[str, float]:
        metrics = {name: event.ms_since(self.start) for name, event in self.moments}
        for span in self.durations:
            metrics[span.name] = metrics.get(span.name, 0.0) + span.end.ms_since(span.start)
        return metrics


def step_spans(spans: Sequence[Span]) -> list[Span]:
    return [Span(f"step.{span.name}_ms", span.start, span.end) for span in spans]


class Execution(Protocol):
    buffers: dict[str, Buffer]  # holds at least the outputs, whole, once they are collected
    sequences: list[LaunchSequence]

    def load(self, space: Workspace) -> None:
        """Puts the inputs of that workspace's problem into the same arrays."""

    def reset(self, mark: int) -> None:
        """Restores or poisons all that a launch changes."""

    def queue(self) -> Sample: ...

    def queue_with_inputs(self, mark: int) -> None:
        """A launch that first brings its inputs, whatever has become of them."""

    def collect(self) -> None: ...


def allocates(execution: Execution) -> bool:
    """Whether a host step has asked for device memory."""
    return any(library.allocates for each in execution.sequences for library in each.libraries)


class Resident:
    def __init__(self, schedule: Schedule, space: Workspace) -> None:
        self._stream = space.device.stream(0)
        self.buffers = {name: space.whole(tensor) for name, tensor in schedule.tensors.items()}
        self.sequences = [LaunchSequence(schedule, self.buffers, space)]

    def load(self, space: Workspace) -> None:
        self.buffers = {name: space.refilled(buffer) for name, buffer in self.buffers.items()}
        self.sequences[0].fill_constants()

    def reset(self, mark: int) -> None:
        for buffer in self.buffers.values():
            if buffer.tensor.role != "in":
                buffer.reset(self._stream, mark)

    def queue(self) -> Sample:
        start = self._stream.record()
        spans = self.sequences[0].queue(self._stream)
        end = self._stream.record()
        self.sequences[0].deliver(self._stream)
        return Sample(start, end, step_spans(spans))

    def queue_with_inputs(self, mark: int) -> None:
        for buffer in self.buffers.values():
            buffer.reset(self._stream, mark)
        self.queue()

    def collect(self) -> None:
        """The outputs are already where they are checked."""


@contextlib.contextmanager
def output_silenced() -> Iterator[None]:
    """A kernel's printf is shown for its first launch, and not again for each sample."""
    _FLUSH(None)
    kept, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        _FLUSH(None)
        os.dup2(kept, 1)
        os.close(kept)
        os.close(nowhere)
