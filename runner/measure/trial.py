"""One job's launches, as phases in a row. A phase that finds a fault ends the trial."""

import contextlib
import math
import statistics
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache

from msgspec.structs import replace

from runner.measure.checking import MOST_JUDGED, Checker, Verdict
from runner.measure.compiled import Compiled
from runner.measure.doubts import cannot_fail, doubt_in_copies, doubt_in_judges, doubt_in_tolerance
from runner.measure.elements import LARGE, NEGATIVE
from runner.measure.energy import joules_per_launch
from runner.measure.execution import REPEAT_MARK, Sample, Watch, allocates, output_silenced
from runner.measure.judges import own_metrics, saved_files
from runner.measure.launcher import Launcher
from runner.measure.prepared_answers import refuse_prepared_answers
from runner.measure.problems import differences
from runner.measure.relocation import at_new_addresses
from runner.measure.remembering import MemoryTest, require_a_new_answer
from runner.measure.sampling import Sampler
from runner.measure.sequence import most_demanding
from runner.measure.workspace import Workspace
from runner.records.errors import CrashedError, OutOfMemoryError, RunError, Status, WrongError
from runner.records.goal import ENERGY_METRIC
from runner.records.job import fingerprint
from runner.records.run import FRESH_INPUTS, HOST_TIME, OTHER_PROCESSES, SHARED_GPU, Run

ONLY_LAUNCH_MS = 1000.0  # on a CPU, kernels this slow get a single sample
PLAIN_LAUNCH_MS = 2.0  # kernels this quick hide no set-up, and fit behind the gate
SET_UP_SHARE = 0.1  # a first launch is no sample if a later one is faster by this share
_REPEATED = "right on the first launch, but not when repeated: "
_ON_OLD_NUMBERS = f"{_REPEATED}with old numbers in the memory from cudaMalloc, "
_OLD_SCRATCH = ". Its scratch arrays held what the launch before had left"
_KEPT_STATE = ". It may be wrong for some values, or keep something from an earlier launch"
_STRAY_READ = ". Some launches find old numbers around the inputs: look for a read outside an array"
_NOT_KEPT = ". If it keeps an array that it returned, that is poisoned before the next launch"
_ANY_STREAM = ". timing.clock=device times work on any stream"
_ONE_STREAM = f". If the call uses another stream, ours must wait for it{_ANY_STREAM}"
_EVERY_TIME = (
    ". A call must compute its result each time, on the stream that it is given "
    f"or on one for which that stream waits{_ANY_STREAM}"
)


class Trial:
    """`second` gives the job's workspace as it faces the second problem, if there is one."""

    def __init__(
        self,
        compiled: Compiled,
        space: Workspace,
        second: Callable[[], Workspace | None],
        watch: Watch,
    ) -> None:
        self._compiled = compiled
        self._space = space
        self._second = cache(second)
        self._watch = watch
        self._launcher = Launcher(compiled, space, watch)
        self._checker = self._launcher.checker
        self._second_checker: Checker | None = None  # once the job has met that problem
        self._is_judged = bool(space.problem.expected or self._checker.judge)
        self._has_streams = bool(self._launcher.calls and space.device.info.gpu)
        self._one_stream = self._has_streams and not self._launcher.any_stream
        self._verdict: Verdict | None = None  # the latest on the job's own problem
        self._unmoved: str | None = None  # the doubt, if both problems got the same output
        self._missed: str | None = None  # a warning, if it was wrong on a further input
        self._samples: list[Sample] = []
        self._metrics: dict[str, float] = {}
        self._throttled: bool | None = None
        self._saved: dict[str, bytes] = {}

    @property
    def strayed(self) -> bool:
        """Whether memory outside the job's outputs was written."""
        return self._launcher.strayed

    def run(self, started_at: datetime, sampler: Sampler, cutoff_ms: float, save: bool) -> Run:
        with self._launcher.clock():
            try:
                with self._saving(save):
                    first = self._check_first_launch()
                    refuse_prepared_answers(self._space, self._compiled.whole)
                    self._check_nans_are_computed()
                    self._take_samples(first, sampler, cutoff_ms)
                    self._check_allocations()
                    self._check_other_streams()
                doubt = self._doubt_in_outputs()
                self._measure_beside_the_time()
                if (new_ms := self._check_second_problem()) is not None:
                    self._check_for_set_up(first, new_ms)
                    self._check_for_memory(first, new_ms)
                self._try_new_addresses()
            except WrongError as fault:
                return self._describe("wrong", str(fault), started_at)
            doubt = doubt or doubt_in_tolerance(self._space, self._checker, self._second_checker)
            return self._passed(doubt or self._unmoved, started_at)

    def _check_first_launch(self) -> Sample:
        with _explained("", _ONE_STREAM * self._one_stream):
            first = self._launcher.first(mark=0)
            self._confirm()
        return first

    def _check_nans_are_computed(self) -> None:
        """Arithmetic on our poison gives NaN too. Zeros in its place give none."""
        if any(each.nans for each in self._space.problem.magnitudes.values()):
            with _explained("its NaNs come from memory that it never wrote. From zeros there, "):
                self._launcher.first(mark=0, from_zeros=True)
                self._confirm()

    def _take_samples(self, first: Sample, sampler: Sampler, cutoff_ms: float) -> None:
        launcher, device, settings = self._launcher, self._space.device, self._space.job.settings
        returns = any(call.delivery.has_own_arrays for call in launcher.calls)
        advice = _STRAY_READ * (not self._writes_all()) + _NOT_KEPT * returns
        with _explained(_REPEATED, advice + _EVERY_TIME * self._one_stream):
            if settings.sanitize:
                launcher.first(REPEAT_MARK)
            elif first.ms > ONLY_LAUNCH_MS and not (device.info.gpu or launcher.calls):
                self._samples = [first] if self._second() else launcher.take(1)
            else:
                is_plain = device.info.gpu and not (launcher.calls or self._compiled.chunks)
                is_known = is_plain and first.ms < PLAIN_LAUNCH_MS
                launch_ms = sampler.warm_up(launcher.take, first.ms if is_known else None)
                self._second()
                launcher.gated |= is_known  # making that beside the warm-up may have stalled it
                self._checker.judgements_left = MOST_JUDGED
                with launcher.with_leftovers(in_outputs=self._writes_all()):
                    self._samples = sampler.sample(launcher.take, settings, launch_ms, cutoff_ms)
                conditions = device.conditions()
                self._metrics |= conditions.metrics
                self._throttled = conditions.throttled
            self._confirm()

    def _writes_all(self) -> bool:
        assert self._verdict
        return not any(survey.unwritten for survey in self._verdict.surveys.values())

    def _check_allocations(self) -> None:
        """A maximum or a minimum passes over the NaN that new memory had in the first launch."""
        for byte in (LARGE + NEGATIVE) * allocates(self._launcher.execution):
            with _explained(_ON_OLD_NUMBERS), output_silenced():
                self._launcher.first(REPEAT_MARK, allocated=byte)
                self._confirm()

    def _check_other_streams(self) -> None:
        if self._one_stream:
            with _explained(_REPEATED, _EVERY_TIME):
                self._launcher.on_our_stream_alone()
                self._confirm()

    def _doubt_in_outputs(self) -> str | None:
        space, checker = self._space, self._checker
        assert self._verdict
        return doubt_in_judges(space, checker) or doubt_in_copies(space, checker, self._verdict)

    def _measure_beside_the_time(self) -> None:
        launcher, space = self._launcher, self._space
        self._metrics |= own_metrics(space, self._checker.outputs)
        if space.job.settings.energy and self._samples:
            launch_ms = min(sample.ms for sample in self._samples)
            self._metrics[ENERGY_METRIC] = joules_per_launch(
                launcher.execution, space.device, launch_ms, launcher.allow
            )

    def _check_second_problem(self) -> float | None:
        """Returns the time of that launch, if there is one."""
        launcher, second = self._launcher, self._second()
        if not (second and self._verdict):
            return None
        try:
            launcher.load(second)
        except OutOfMemoryError:
            return None
        self._second_checker = launcher.checker
        changed = differences(second.job)
        reuses = any(b.tensor.role == "scratch" and not b.initial for b in second.buffers)
        phase = f"right on its own inputs, but not on new ones ({changed}): "
        advice = _OLD_SCRATCH * reuses + _KEPT_STATE * launcher.has_state
        with _explained(phase, kind=CrashedError), _explained(phase, advice):
            new_ms = launcher.once()
            self._unmoved = require_a_new_answer(self._verdict, _right(launcher.verdict()), second)
        return new_ms

    def _check_for_set_up(self, first: Sample, new_ms: float) -> None:
        """A slow first launch serves as the sample only if the next was about as slow."""
        if self._samples == [first] and new_ms < (1 - SET_UP_SHARE) * first.ms:
            self._launcher.load(self._space)
            with _explained(_REPEATED):
                self._samples = self._launcher.take(1)

    def _check_for_memory(self, first: Sample, new_ms: float) -> None:
        if (second := self._second()) and self._samples != [first]:
            problems, samples_ms = (self._space, second), [s.ms for s in self._samples]
            test = MemoryTest(self._launcher, problems, samples_ms, self._watch)
            test.run(new_ms)
            self._missed = test.warning

    def _try_new_addresses(self) -> None:
        if self._launcher.calls and self._samples and self._is_judged and not self._compiled.chunks:
            self._metrics |= at_new_addresses(self._compiled, self._launcher.space, self._watch)

    def _confirm(self) -> None:
        """All that the latest launch left: outputs, guard bands and read-only inputs."""
        before, self._verdict = self._verdict, self._launcher.verdict()
        _right(self._verdict)
        if before and self._has_streams and not self._is_judged:
            _require_alike(before.checksum, self._verdict.checksum)

    @contextlib.contextmanager
    def _saving(self, save: bool) -> Iterator[None]:
        """The outputs of the job's own problem, right or wrong."""
        outputs = self._checker.outputs if save else []
        try:
            yield
        except WrongError:
            self._saved = saved_files(self._space, outputs, wrong=True)
            raise
        self._saved = saved_files(self._space, outputs, wrong=False)

    def _passed(self, doubt: str | None, started_at: datetime) -> Run:
        shared = SHARED_GPU if self._metrics.get(OTHER_PROCESSES) else None
        ungated = None if self._launcher.gated or self._launcher.any_stream else HOST_TIME
        judge = None if self._space.problem.expected else self._checker.judge
        warning = cannot_fail(judge) if judge and not judge.can_fail() else None
        message = "; ".join(filter(None, (doubt or warning, self._missed, shared, ungated))) or None
        status: Status = "ok" if self._is_judged and not doubt else "unchecked"
        run = self._describe(status, message, started_at)
        samples_ms, metrics = tuple(each.ms for each in self._samples), run.metrics | self._metrics
        if samples_ms:
            typical = self._samples[samples_ms.index(statistics.median_low(samples_ms))]
            metrics = typical.metrics() | metrics
        if not self._launcher.gated:
            metrics["timing.ungated"] = 1.0
        return replace(run, samples_ms=samples_ms, throttled=self._throttled, metrics=metrics)

    def _describe(self, status: Status, message: str | None, started_at: datetime) -> Run:
        job, verdict = self._space.job, self._verdict
        recipe, scope, origin = job.recipe, job.scope(), job.recipe.program.origin
        sequences = self._launcher.execution.sequences
        return Run(
            status=status,
            started_at=started_at,
            device=self._space.device.info,
            message=message,
            checksum=verdict.checksum if verdict else None,
            digest=verdict.digest if verdict else None,
            max_error=verdict.max_error if verdict else None,
            flops=float(scope.number(recipe.flops, f"{origin}: flops")) if recipe.flops else None,
            bytes_moved=float(scope.number(recipe.bytes, f"{origin}: bytes"))
            if recipe.bytes
            else None,
            resources=most_demanding([r for sequence in sequences for r in sequence.resources]),
            metrics={FRESH_INPUTS: float(self._second_checker is not None)},
            launch_hash=fingerprint(job.problem_hash, self._compiled.launch_hash()),
            outputs=self._saved,
        )


@contextlib.contextmanager
def _explained(phase: str, advice: str = "", kind: type[RunError] = WrongError) -> Iterator[None]:
    try:
        yield
    except kind as fault:
        raise kind(f"{phase}{fault}{advice}") from None


def _right(verdict: Verdict) -> Verdict:
    if verdict.fault:
        raise WrongError(verdict.fault)
    return verdict


def _require_alike(one: str, other: str) -> None:
    """With nothing to judge by. Loose enough for atomic additions in another order."""
    if one != other and not math.isclose(float(one), float(other), rel_tol=1e-2):
        raise WrongError(f"the checksum went from {one} to {other}")
