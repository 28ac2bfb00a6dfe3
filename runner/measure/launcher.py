"""Launches one job, on its own inputs or on others, and has every launch checked."""

import contextlib
import time
from collections.abc import Iterator

from runner.measure.checking import Checker, Verdict
from runner.measure.compiled import Compiled, timeout_of
from runner.measure.elements import REUSE_MARK
from runner.measure.execution import (
    REPEAT_MARK,
    Execution,
    Resident,
    Sample,
    Watch,
    output_silenced,
)
from runner.measure.leftovers import leftover_marks
from runner.measure.pipeline import Pipeline
from runner.measure.sequence import Call
from runner.measure.workspace import Workspace
from runner.records.errors import WrongError

_HEAD_START_S = 0.002  # for work that escapes to another stream


class Launcher:
    def __init__(self, compiled: Compiled, space: Workspace, watch: Watch) -> None:
        self.gated = True
        self.strayed = False  # memory outside the job's outputs was written
        self.any_stream = space.job.settings.clock == "device"  # work on all of them is timed
        self.compiled = compiled
        self._watch = watch
        self._device = space.device
        self._timeout_s = timeout_of(space.job, space.device.info)
        self._host_ms = 0.0  # for one sample, resets and checks included
        self._marks: Iterator[int] = iter(())  # for the next samples, before REPEAT_MARK
        self.execution, self.space = self._execution_in(space), space
        self.checker = Checker(self.execution, space, watch)
        self._known = [(space, self.execution, self.checker)]  # its own problem, then the latest

    @property
    def calls(self) -> list[Call]:
        return [call for sequence in self.execution.sequences for call in sequence.calls]

    @property
    def has_state(self) -> bool:
        """Whether the job can keep anything outside its arrays."""
        return bool(self.calls) or any(b.has_variables for b in self.compiled.binaries.values())

    def clock(self) -> contextlib.AbstractContextManager[None]:
        """Launches are made, and their times read, inside this block."""
        return self._device.own_clock() if self.any_stream else contextlib.nullcontext()

    def _execution_in(self, space: Workspace) -> Execution:
        whole, chunks = self.compiled.whole, self.compiled.chunks
        return Pipeline(whole, chunks, space) if chunks else Resident(whole, space)

    def load(self, space: Workspace) -> None:
        """Puts another problem into the same arrays, unless `prepare` gave it other shapes."""
        self.space, (home, execution, _) = space, self._known[0]
        if known := next((each for each in self._known if each[0] is space), None):
            _, self.execution, self.checker = known
            self.execution.load(space)
            return
        if all(a.shape == home.variant_inputs[n].shape for n, a in space.variant_inputs.items()):
            space.buffers = home.buffers
            execution.load(space)
        else:
            space.buffers = []
            execution = self._execution_in(space)
        self.execution, self.checker = execution, Checker(execution, space, self._watch)
        self._known[2:] = [(space, execution, self.checker)]

    def first(self, mark: int, from_zeros: bool = False, allocated: int = 0xFF) -> Sample:
        """Ungated, since a first launch may load code and so wait for the device.
        `allocated` is the byte that a host step finds in new memory."""
        self._reset(mark)
        for buffer in self.space.buffers if from_zeros else ():
            if buffer.tensor.role in ("out", "scratch") and buffer.initial is None:
                buffer.clear(self._device.stream(0))
        self._watch("the launch", self._timeout_s)
        self._join_streams()
        self._poison_allocations(0 if from_zeros else allocated)
        sample = self.execution.queue()
        self._poison_allocations(0)
        self._device.synchronize()
        self.checker.queue(mark)
        self._host_ms = sample.ms
        return sample

    def _poison_allocations(self, byte: int) -> None:
        """Only in launches that are not timed."""
        for sequence in self.execution.sequences:
            for library in sequence.libraries:
                library.poison_allocations(byte)

    def verdict(self) -> Verdict:
        self._watch("checking the outputs", None)
        verdict = self.checker.verdict()
        self.strayed |= verdict.strayed
        return verdict

    @contextlib.contextmanager
    def with_leftovers(self, in_outputs: bool) -> Iterator[None]:
        """Some of the first samples find numbers in place of poison, as a caller's launch does."""
        marks = leftover_marks(self.compiled.whole, self.space, self.checker)
        self._marks = (mark if in_outputs else REPEAT_MARK for mark in marks)
        yield
        list(self._marks)  # those that no sample has used

    def take(self, count: int) -> list[Sample]:
        """Samples whose outputs were right, or else `WrongError`."""
        samples: list[Sample] = []
        stalls = 0
        while len(samples) < count:
            warmed = self.space.job.settings.cache == "warm"
            batch = self._batch(min(self.checker.batch, count - len(samples)), warmed)
            if fault := self.checker.fault():
                raise WrongError(fault)
            if not self._device.gate_stalled():
                samples += batch
                continue
            stalls += 1  # once may be a busy host; twice is work that waits for the device
            self.gated = stalls < 2
        return samples

    def once(self) -> float:
        """One launch as a sample's is, with no launch before it, and with the scratch arrays as
        the last one left them. It awaits its `verdict`."""
        self.checker.forget()
        self._marks = iter((REUSE_MARK,))
        (sample,) = self._batch(1, warmed=False)
        self._device.gate_stalled()
        return sample.ms

    def allow(self, expected_ms: float) -> None:
        self._watch("a repeated launch", self._timeout_s + 2 * expected_ms / 1000)

    def _batch(self, count: int, warmed: bool) -> list[Sample]:
        self.allow(count * self._host_ms)
        started = time.monotonic()
        with output_silenced():
            samples = [self._queue(warmed, last=index == count - 1) for index in range(count)]
            self._device.synchronize()
        self._host_ms = (time.monotonic() - started) * 1000 / count
        return samples

    def _queue(self, warmed: bool, last: bool) -> Sample:
        """A call's check is queued behind the gate too, so that it follows the launch at once."""
        stream, at_once = self._device.stream(0), self.calls and not self.any_stream
        if warmed:  # the last check has filled the cache with the expected outputs
            self._reset()
            self._join_streams()
            self.execution.queue()
            self._join_streams()
        self._reset(mark := next(self._marks, REPEAT_MARK))
        if self.space.job.settings.cache == "cold":
            self._device.flush_cache(clean=self.any_stream)
        self._join_streams()
        with stream.gate() if self.gated else contextlib.nullcontext():
            sample = self.execution.queue()
            if at_once:
                self.checker.queue(mark, last)
        if not at_once:
            self._join_streams()
            self.checker.queue(mark, last)
        return sample

    def _join_streams(self) -> None:
        if self.any_stream:
            self._device.synchronize()

    def _reset(self, mark: int = REPEAT_MARK) -> None:
        for call in self.calls:
            call.delivery.scrub(self._device.stream(0))
        self.execution.reset(mark)

    def on_our_stream_alone(self) -> None:
        """Work on another stream is not timed. It goes wrong when the inputs exist only behind
        the gate, and the outputs are read as soon as our stream has finished."""
        stream = self._device.stream(0)
        self.allow(self._host_ms)
        self._reset()
        for buffer in self.space.buffers:
            buffer.clear(stream)
        self._device.synchronize()
        with output_silenced(), stream.gate():
            self.execution.queue_with_inputs(REPEAT_MARK)
            time.sleep(_HEAD_START_S)
            self.checker.queue(REPEAT_MARK)
        self._device.synchronize()
        self._device.gate_stalled()
