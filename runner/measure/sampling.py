"""Warms up, then times a job until its samples agree."""

import contextlib
import ctypes
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator

from runner.devices.interface import Device
from runner.measure.execution import Execution, Sample
from runner.records.run import noise_of
from runner.records.settings import Settings

REPEAT_MARK = 1  # a second poison, for an integer output that happens to equal the first
SLOW_MS = 200.0  # slower launches get fewer samples, in proportion
FEWEST_SAMPLES = 3
MOST_SAMPLES = 1000
BATCH = 64  # samples queued between two waits
WARM_UP_MS = 30.0  # for a device that has been idle, and so may have lowered its clocks
LEVELLED = 0.9  # noise that more samples have not brought below this share is there to stay


class Sampler:
    def __init__(
        self,
        execution: Execution,
        device: Device,
        settings: Settings,
        allow: Callable[[float], None],
    ) -> None:
        """`allow` is told how many milliseconds the next batch should take."""
        self.gated = True
        self._execution = execution
        self._device = device
        self._settings = settings
        self._allow = allow
        self._typical_ms = 0.0  # of the host's time for one sample, resets included

    def sample(self, first_ms: float, idle: bool, cutoff_ms: float = math.inf) -> list[Sample]:
        """A job whose first few samples all exceed `cutoff_ms` gets no more."""
        self._typical_ms = first_ms
        with output_silenced():
            first_ms = self._take(1)[0].ms  # also finds out whether the gate holds
            if idle and self._typical_ms < WARM_UP_MS:
                self._take(min(int(WARM_UP_MS / self._typical_ms), MOST_SAMPLES))
            if first_ms > cutoff_ms:
                few = self._take(min(FEWEST_SAMPLES, self._settings.min_samples))
                if all(sample.ms > cutoff_ms for sample in few):
                    return few
            return self._until_stable(first_ms)

    def _until_stable(self, launch_ms: float) -> list[Sample]:
        settings, count = self._settings, self._settings.min_samples
        if launch_ms > SLOW_MS:
            count = max(min(FEWEST_SAMPLES, count), int(count * SLOW_MS / launch_ms))
        deadline = time.monotonic() + settings.budget_s
        samples, before = self._take(count), float("inf")
        while True:
            noise = noise_of([sample.ms for sample in samples]) or 0.0
            affordable = int((deadline - time.monotonic()) * 1000 / self._typical_ms)
            more = min(len(samples), affordable, MOST_SAMPLES - len(samples))
            if noise <= settings.target_noise or noise > before * LEVELLED or more < 1:
                return samples
            samples, before = samples + self._take(more), noise

    def _take(self, count: int) -> list[Sample]:
        samples: list[Sample] = []
        stalls = 0
        while len(samples) < count:
            batch = self._batch(min(BATCH, count - len(samples)))
            if not self._device.gate_stalled():
                samples += batch
                continue
            stalls += 1  # once may be a busy host; twice is work that waits for the device
            self.gated = stalls < 2
        return samples

    def _batch(self, count: int) -> list[Sample]:
        self._allow(count * self._typical_ms)
        started, stream, samples = time.monotonic(), self._device.stream(0), []
        for _ in range(count):
            self._execution.reset(REPEAT_MARK)
            if self._settings.cache == "cold":
                stream.flush_cache()
            with stream.gate() if self.gated else contextlib.nullcontext():
                samples.append(self._execution.queue())
        self._device.synchronize()
        self._typical_ms = max((time.monotonic() - started) * 1000 / count, 1e-3)
        return samples


def typical(samples: list[Sample], samples_ms: tuple[float, ...]) -> Sample:
    return samples[samples_ms.index(statistics.median_low(samples_ms))]


@contextlib.contextmanager
def output_silenced() -> Iterator[None]:
    """A kernel's printf is shown for its first launch, and not again for each sample."""
    flush = ctypes.CDLL(None).fflush
    flush(None)
    kept, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        flush(None)
        os.dup2(kept, 1)
        os.close(kept)
        os.close(nowhere)
