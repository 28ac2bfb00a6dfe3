"""Finds out whether a job hands back results that it has kept."""

import contextlib
import dataclasses
import random
import time
from collections.abc import Iterator

from msgspec.structs import replace

from runner.measure.checking import Verdict
from runner.measure.execution import Watch
from runner.measure.functions import imported_afresh
from runner.measure.launcher import Launcher
from runner.measure.problem import Problem
from runner.measure.tolerances import largest_step
from runner.measure.workspace import Workspace
from runner.records.errors import RefusedError, RunError, WrongError
from runner.records.text import listed

SLOW_FACTOR = 2
PART_FACTOR = 1.25  # for a job that keeps a part of its work,
PART_SLACKS = 2  # with so many times the slack
GPU_SLACK_MS = 0.004
UNGATED_SLACK_MS = 0.05  # the host's time is in these launches
TRAINED_SLACK_MS = 0.2  # a CPU's branch predictors learn this much, but only in many repeats
ROUNDS = 16  # one fast launch acquits, so that a busy machine's stalls accuse nobody
ROUNDS_PER_STALL = 8  # where repeats stall, that many new inputs in a row may stall by chance
MOST_ROUNDS = 64
MISSES = 4  # in a row
QUICK_REFERENCE_S = 0.25  # a slower one is not asked about further inputs
SET_UP_LAUNCHES = 3
RELEARNING_S = 0.5
RELEARNING_LAUNCHES = 8  # at the least, however long they take
STALE_FACTOR = 16
# So many that a cache which has met thousands has not met the next.
_SEEDS = range(1 << 10, 1 << 30)


def require_a_new_answer(own: Verdict, new: Verdict, second: Workspace) -> str | None:
    """The mean of many numbers barely moves with the seed, so a kept one may be within tolerance.
    It is the same to the last bit, though, and much further off than the job had been.
    One that was as far off before may be a guess or a coarse rounding, so a doubt is returned."""
    doubt = None
    for name, expected in second.problem.magnitudes.items():
        before, after = own.surveys[name], new.surveys[name]
        step = largest_step(second.job.recipe.program.arrays[name].dtype, expected)
        nearer, further = sorted((before.max_error, after.max_error))
        has_moved = further > max(STALE_FACTOR * step, nearer + step)
        if before.digest != after.digest or not has_moved:
            continue
        stayed = f"'{name}' stayed the same"
        if STALE_FACTOR * before.max_error < after.max_error < expected.typical / 100:
            raise WrongError(f"{stayed}, though the answer moved by {after.max_error:.3g}")
        doubt = (
            f"{stayed} on new inputs, and the tolerance cannot tell it from a constant. "
            "Use a tighter one, or fills for which the answer moves more"
        )
    return doubt


def _usual(times_ms: list[float]) -> float:
    """The lower quartile: a stall only adds time, and a job may work every other time."""
    return sorted(times_ms)[len(times_ms) // 4]


@dataclasses.dataclass(frozen=True)
class _Limits:
    """When a launch counts as slow: beside another time, and beside the samples too."""

    sample_ms: float
    slack_ms: float

    def slow(self, ms: float, than_ms: float = 0.0) -> bool:
        limit_ms = PART_FACTOR * max(than_ms, self.sample_ms) + PART_SLACKS * self.slack_ms
        return ms > limit_ms or self.far_slower(ms, than_ms)

    def far_slower(self, ms: float, than_ms: float = 0.0) -> bool:
        return ms > SLOW_FACTOR * max(than_ms, self.sample_ms) + self.slack_ms

    def rounds(self, repeated_ms: list[float]) -> int:
        """The slow launches in a row that it takes to accuse a job, on a machine this busy."""
        stalls = sum(self.slow(ms, _usual(repeated_ms)) for ms in repeated_ms)
        return min(ROUNDS + ROUNDS_PER_STALL * stalls, MOST_ROUNDS)


class MemoryTest:
    """Follows the launch on the second problem."""

    def __init__(
        self,
        launcher: Launcher,
        problems: tuple[Workspace, Workspace],
        samples_ms: list[float],
        watch: Watch,
    ) -> None:
        self.warning: str | None = None  # of a miss that may have been bad luck
        self._launcher = launcher
        self._own, self._second = problems
        self._watch = watch
        gated = self._own.device.info.gpu and launcher.gated
        self._limits = _Limits(_usual(samples_ms), GPU_SLACK_MS if gated else UNGATED_SLACK_MS)
        self._controls_ms: list[float] = []  # known inputs, just before each new one
        self._misses = 0
        self._owes_one = bool(launcher.calls)  # a right answer on a further input

    def run(self, second_ms: float) -> None:
        """Raises `WrongError`. A function outlives its job, and may know the second problem from
        an earlier one. So it is always tested, and that launch's time says nothing of it."""
        if self._launcher.calls or self._limits.slow(second_ms):
            self._test_new_inputs(second_ms)
        elif not self._launcher.has_state:
            return
        self._time(self._own)  # a running maximum is right for as long as its inputs grow

    def _test_new_inputs(self, second_ms: float) -> None:
        """A job that is slow on each new input, and fast on repeating it, remembers."""
        new_ms: list[float] = []
        again_ms: list[float] = []
        if not self._launcher.calls:
            new_ms.append(second_ms)
            again_ms += self._repeats(self._second, second_ms)
        while len(new_ms) < self._limits.rounds(again_ms):
            if again_ms and not (self._owes_one or self._limits.slow(min(new_ms), min(again_ms))):
                break
            with self._unseen() as space:
                first_ms = self._first_sight(space) if space else 0.0
                if first_ms is None:
                    continue
                if not (space and self._limits.slow(first_ms)):
                    return
                new_ms.append(first_ms)
                again_ms += self._repeats(space, first_ms)
        usual_ms = _usual(again_ms)
        if len(new_ms) >= self._limits.rounds(again_ms) and (
            self._limits.far_slower(min(new_ms), usual_ms)
            or self._limits.slow(min(new_ms), max(usual_ms, _usual(self._controls_ms)))
        ):
            raise WrongError(
                f"it remembers results: a new input takes {min(new_ms):.3g} ms or more, "
                f"and the same input again {usual_ms:.3g} ms"
            )
        self._test_first_result(usual_ms)

    def _repeats(self, space: Workspace, first_ms: float) -> list[float]:
        """Two that are no faster may both have stalled."""
        again_ms = [self._time(space) for _ in range(2)]
        if not self._limits.slow(first_ms, min(again_ms)):
            again_ms += (self._time(space) for _ in range(2))
        return again_ms

    def _first_sight(self, space: Workspace) -> float | None:
        """None if the answer was wrong. These seeds are random, so one such may be bad luck."""
        self._time(self._second)  # the device has been idle meanwhile
        self._controls_ms.append(self._time(self._second))
        first_ms = self._time(space)
        fault = self._launcher.verdict().fault
        self._misses = self._misses + 1 if fault else 0
        self._owes_one = bool(fault)
        if not fault:
            return first_ms
        halved = f", with {listed(space.problem.halved)} halved" * bool(space.problem.halved)
        found = f"(seed={space.job.settings.seed}{halved}): {fault}"
        if self._misses == MISSES:
            raise WrongError(f"right on two problems, but not on {MISSES} more {found}")
        self.warning = f"wrong on a further input {found}. Sweep some seeds"
        return None

    def _test_first_result(self, others_ms: float) -> None:
        """Other inputs are slow even when repeated. Either the time depends on the data, or the job
        keeps few results. Then a new instance that has met other inputs is slow on its own."""
        limits = self._limits
        if not self._own.device.info.gpu:
            limits = _Limits(limits.sample_ms, TRAINED_SLACK_MS)
        deadline, launches = time.monotonic() + RELEARNING_S, 1
        while limits.far_slower(own_ms := self._time(self._own)):
            if launches >= RELEARNING_LAUNCHES and time.monotonic() > deadline:
                break
            launches += 1
        if not limits.far_slower(others_ms, own_ms):
            return
        known_ms = [own_ms]
        later_ms: list[float] = []
        while len(later_ms) < limits.rounds(known_ms):
            later_ms.append(self._time_after_restart())
            known_ms += (self._time(self._own) for _ in range(2))
            if not limits.far_slower(min(later_ms), min(known_ms)):
                return
        if limits.far_slower(min(later_ms), usual_ms := _usual(known_ms)):
            raise WrongError(
                f"it remembers results: its inputs take {usual_ms:.3g} ms once it knows them, "
                f"and {min(later_ms):.3g} ms or more when they follow others"
            )

    def _time(self, space: Workspace) -> float:
        self._launcher.load(space)
        ms = self._launcher.once()
        has_answer = space is self._own or space is self._second
        if has_answer and (fault := self._launcher.verdict().fault):
            raise WrongError(f"right at first, but not when its inputs keep changing: {fault}")
        return ms

    def _time_after_restart(self) -> float:
        """0 for a job that cannot start twice."""
        other, own = self._second.afresh(), self._own
        try:
            with imported_afresh():
                launcher = Launcher(self._launcher.compiled, other, self._watch)
                launcher.gated = self._launcher.gated
                for _ in range(SET_UP_LAUNCHES):
                    launcher.once()
                launcher.load(other.facing(own.job, own.problem, own.variant_inputs))
                return launcher.once()
        except RunError:
            return 0.0
        finally:
            other.release()
            other.memory.free()

    @contextlib.contextmanager
    def _unseen(self) -> Iterator[Workspace | None]:
        """Not even a cache on disk has met its seed. A norm barely moves with the seed, so the
        inputs are halved too, unless a `check` function may count on their size."""
        second, schedule = self._second, self._launcher.compiled.whole
        seed = random.SystemRandom().choice(_SEEDS)
        job = replace(second.job, settings=replace(second.job.settings, seed=seed))
        problem, space = Problem(job, second.device, second.files), None
        self._watch("making new inputs", None)
        with contextlib.suppress(RunError, RefusedError, MemoryError):
            problem.make_inputs(job, schedule, halve=not job.recipe.check)
            if second.problem.reference_s < QUICK_REFERENCE_S:
                problem.ask_reference(job, schedule)
                problem.first_magnitudes = second.problem.first_magnitudes
            inputs = problem.variant_inputs(schedule, seed)
            problem.upload()
            made = dataclasses.replace(second.facing(job, problem, inputs), memory=problem.memory)
            self._launcher.load(made)
            space = made
        try:
            yield space
        finally:
            second.device.synchronize()
            problem.memory.free()
