"""One job's launches: checked, timed, and checked again."""

import dataclasses
import math
import time
from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace

from runner.devices.interface import Conditions
from runner.measure.checking import Checker, Verdict
from runner.measure.compiled import Compiled, timeout_of
from runner.measure.energy import joules_per_launch
from runner.measure.execution import Execution, Resident, Sample
from runner.measure.judges import own_metrics, saved_files
from runner.measure.pipeline import Pipeline
from runner.measure.problem import outputs_of
from runner.measure.sampling import REPEAT_MARK, Sampler, typical
from runner.measure.sequence import most_demanding
from runner.measure.workspace import Workspace
from runner.records.goal import ENERGY_METRIC
from runner.records.job import fingerprint
from runner.records.run import OTHER_PROCESSES, SHARED_GPU, Run

Watch = Callable[[str, float | None], None]
"""Announces what comes next and the seconds that it may take; None for work on the host."""

ONLY_LAUNCH_MS = 1000.0  # on a CPU, a checked launch this slow is the only one
_HEAD_START_S = 0.002  # for work that escapes to another stream


class Trial:
    def __init__(
        self, compiled: Compiled, space: Workspace, watch: Watch, cutoff_ms: float = math.inf
    ) -> None:
        self._cutoff_ms = cutoff_ms
        self.strayed = False
        self._conditions = Conditions()
        self._compiled = compiled
        self._space = space
        self._watch = watch
        self._timeout_s = timeout_of(space.job, space.device.info)
        self._execution: Execution = (
            Pipeline(compiled.whole, compiled.chunks, space)
            if compiled.chunks
            else Resident(compiled.whole, space)
        )
        self._calls = [call for sequence in self._execution.sequences for call in sequence.calls]
        self._checker = Checker(self._execution, space)

    def run(self, started_at: datetime, idle: bool, save: bool) -> Run:
        settings, gpu = self._space.job.settings, self._space.device.info.gpu
        first = self._launch(mark=0)
        verdict = self._check(0)
        samples, gated = [] if settings.sanitize else [first], True
        if not verdict.fault and (gpu or settings.sanitize or first.ms <= ONLY_LAUNCH_MS):
            samples, gated = self._repeat(first, idle)
            verdict = self._check_again(verdict)
        elif verdict.fault and gpu and self._calls:
            fault = f"{verdict.fault}. If the call uses another stream, ours must wait for it"
            verdict = dataclasses.replace(verdict, fault=fault)
        run = self._describe(verdict, started_at, save)
        if verdict.fault or not samples:
            return run
        samples_ms = tuple(sample.ms for sample in samples)
        metrics = typical(samples, samples_ms).metrics() | run.metrics | self._conditions.metrics
        if settings.energy:
            device, launch_ms = self._space.device, min(samples_ms)
            metrics[ENERGY_METRIC] = joules_per_launch(
                self._execution, device, launch_ms, self._allow
            )
        return replace(
            run,
            samples_ms=samples_ms,
            message=SHARED_GPU if metrics.get(OTHER_PROCESSES) else None,
            throttled=self._conditions.throttled,
            metrics=metrics if gated else metrics | {"timing.ungated": 1.0},
        )

    def _launch(self, mark: int) -> Sample:
        """Ungated, since a first launch may load code and so wait for the device."""
        self._execution.reset(mark)
        self._watch("the launch", self._timeout_s)
        sample = self._execution.queue()
        self._space.device.synchronize()
        return sample

    def _check(self, mark: int) -> Verdict:
        self._watch("checking the outputs", None)
        return self._checker.check(mark)

    def _repeat(self, first: Sample, idle: bool) -> tuple[list[Sample], bool]:
        space = self._space
        if space.job.settings.sanitize:
            self._launch(REPEAT_MARK)
            return [], True

        sampler = Sampler(self._execution, space.device, space.job.settings, self._allow)
        samples = sampler.sample(first.ms, idle and space.device.info.gpu, self._cutoff_ms)
        self._conditions = space.device.conditions()
        return samples, sampler.gated

    def _allow(self, expected_ms: float) -> None:
        self._watch("a repeated launch", self._timeout_s + 2 * expected_ms / 1000)

    def _check_again(self, first: Verdict) -> Verdict:
        verdict = self._check(REPEAT_MARK)
        advice = ""
        if self._calls and self._space.device.info.gpu:
            advice = (
                ". A call must compute its result each time, on the stream that it is given "
                "or on one for which that stream waits"
            )
            if not verdict.fault:
                verdict = self._check_on_our_stream()
            if not (verdict.fault or self._checked or _alike(first.checksum, verdict.checksum)):
                change = f"the checksum went from {first.checksum} to {verdict.checksum}"
                verdict = dataclasses.replace(verdict, fault=change)
        if not verdict.fault:
            return verdict
        fault = f"right on the first launch, but not when repeated: {verdict.fault}{advice}"
        return dataclasses.replace(verdict, fault=fault)

    def _check_on_our_stream(self) -> Verdict:
        """Work on another stream is not timed. It goes wrong when the inputs exist only behind
        the gate, and the outputs are read as soon as our stream has finished."""
        device, stream = self._space.device, self._space.device.stream(0)
        self._watch("a repeated launch", self._timeout_s)
        for call in self._calls:
            call.scrub(stream)
        for buffer in self._space.buffers:
            buffer.clear(stream)
        device.synchronize()
        with stream.gate():
            self._execution.queue_with_inputs(REPEAT_MARK)
            time.sleep(_HEAD_START_S)
            read = None if self._compiled.chunks else self._checker.queue(REPEAT_MARK)
        device.synchronize()
        device.gate_stalled()
        self._watch("checking the outputs", None)
        return read() if read else self._checker.check(REPEAT_MARK)

    @property
    def _checked(self) -> bool:
        return bool(self._space.problem.expected or self._space.job.recipe.check)

    def _describe(self, verdict: Verdict, started_at: datetime, save: bool) -> Run:
        space, recipe, scope = self._space, self._space.job.recipe, self._space.job.scope()
        self.strayed = verdict.strayed
        outputs = [self._execution.buffers[name] for name in outputs_of(space.job)]
        origin = recipe.program.origin
        return Run(
            status="wrong" if verdict.fault else "ok" if self._checked else "unchecked",
            started_at=started_at,
            device=space.device.info,
            message=verdict.fault,
            checksum=verdict.checksum,
            digest=verdict.digest,
            max_error=verdict.max_error,
            flops=float(scope.number(recipe.flops, f"{origin}: flops")) if recipe.flops else None,
            bytes_moved=float(scope.number(recipe.bytes, f"{origin}: bytes"))
            if recipe.bytes
            else None,
            resources=most_demanding([r for s in self._execution.sequences for r in s.resources]),
            metrics={} if verdict.fault else own_metrics(space, outputs),
            launch_hash=fingerprint(space.job.problem_hash, self._compiled.launch_hash()),
            outputs=saved_files(space, outputs) if save else {},
        )


def _alike(*checksums: str) -> bool:
    """Loose enough for atomic additions in another order."""
    first, second = map(float, checksums)
    return len(set(checksums)) == 1 or math.isclose(first, second, rel_tol=1e-2)
