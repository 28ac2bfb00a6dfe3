"""Times the closest rivals of each problem again, in turns, so that drift favours none of them."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.analysis.ranking import contest_of, spread_ms
from runner.records.result import Result
from runner.records.run import FAILURES, Run
from runner.records.space import Point, Space
from runner.store import Store
from runner.sweeping.messages import Task
from runner.sweeping.pool import Pool
from runner.sweeping.reuse import as_run

ROUNDS = 3
MOST_FINALISTS = 4
CLOSE = 0.02  # about what clocks and temperature can make of a time over a sweep
ROUND_SAMPLES = 5  # at least
EXTRA_LAUNCHES = 2  # a run's checked launch and its warm-up
SHARE_OF_SWEEP = 0.1  # the finals may take this much of the time that the sweep took,
LEAST_BUDGET_S = 0.25  # or this long
LONGEST_CPU_LAUNCH_MS = 1000.0
_ANY_NOISE = 1e9  # so that a round takes its number of samples, and no more


@dataclass
class _Finalist:
    point: Point
    result: Result
    rounds: list[Run] = field(default_factory=list)

    @property
    def round_samples(self) -> int:
        """In all, it ends with no fewer samples than it had."""
        samples = self.result.samples
        return max(min(ROUND_SAMPLES, samples), math.ceil(samples / ROUNDS))

    @property
    def cost_s(self) -> float:
        return ROUNDS * (self.round_samples + EXTRA_LAUNCHES) * _median_ms(self) / 1000

    @property
    def failure(self) -> Run | None:
        return next((run for run in self.rounds if run.status in FAILURES), None)


class Finals:
    def __init__(self, space: Space, store: Store, remark: Callable[[str], None]) -> None:
        self._space = space
        self._store = store
        self._remark = remark
        self._started = self._last_heard = time.monotonic()
        self._setup_s: dict[str, float] = {}  # by problem, the one that ran last at the end

    def hear(self, results: Sequence[Result]) -> None:
        """The wait for a problem's first run bounds what making its reference again would cost."""
        now = time.monotonic()
        for result in results:
            problem = result.problem_hash
            self._setup_s[problem] = self._setup_s.pop(problem, now - self._last_heard)
        self._last_heard = now

    def hold(self, pool: Pool, made: Sequence[tuple[Point, Result]]) -> None:
        now = time.monotonic()
        deadline = now + max(LEAST_BUDGET_S, SHARE_OF_SWEEP * (now - self._started))
        rivals = _rivals(made)
        for position, (problem, setup_s) in enumerate(reversed(self._setup_s.items())):
            # The worker still has the reference of the problem that ran last.
            setup_s = setup_s if position else 0.0
            for contest in rivals[problem]:
                if finalists := _affordable(contest, deadline - time.monotonic() - setup_s):
                    self._contest(pool, finalists, deadline)
                    setup_s = 0.0

    def _contest(self, pool: Pool, finalists: list[_Finalist], deadline: float) -> None:
        for number in range(ROUNDS):
            turns = finalists[::-1] if number % 2 else finalists
            self._round(pool, [each for each in turns if not each.failure])
            # A check on the host can cost far more than the launches that were reckoned with.
            if time.monotonic() > deadline + LEAST_BUDGET_S:
                break
        runs = {each.result.run_id: run for each in finalists if (run := self._merged(each))}
        self._store.replace(runs)
        for run_id, run in runs.items():
            if run.status in FAILURES:
                self._remark(f"run {run_id} {run.status}: {run.message}")

    def _round(self, pool: Pool, finalists: list[_Finalist]) -> None:
        by_place = {(each.point, each.result.device_name): each for each in finalists}
        for finalist in finalists:
            pool.submit(self._task(finalist))
        running = len(finalists)
        while running:
            for reply in pool.wait():
                running -= not reply.repeat
                run = reply.answer
                if (
                    isinstance(run, Run)
                    and (place := (reply.task.point, run.device.name)) in by_place
                ):
                    by_place[place].rounds.append(run)

    def _task(self, finalist: _Finalist) -> Task:
        job = self._space.job(finalist.point)
        sampling = {"min_samples": finalist.round_samples, "target_noise": _ANY_NOISE}
        settings = replace(job.settings, profile=False, energy=False, cutoff=None, **sampling)
        return Task(point=finalist.point, job=replace(job, settings=settings))

    def _merged(self, finalist: _Finalist) -> Run | None:
        """None where the rounds give no reason to change the run."""
        first = as_run(self._store.details(finalist.result.run_id))
        if failure := finalist.failure:
            message = f"passed once, but failed when timed again: {failure.message}"
            return replace(failure, started_at=first.started_at, message=message)
        timed = [run for run in finalist.rounds if run.samples_ms]
        samples_ms = tuple(ms for run in timed for ms in run.samples_ms)
        if len(samples_ms) < len(first.samples_ms):
            return None
        typical = sorted(timed, key=lambda run: run.median_ms or 0)[len(timed) // 2]
        return replace(
            typical,
            started_at=first.started_at,
            message=next(filter(None, (run.message for run in [*timed, first])), None),
            checksum=finalist.result.checksum,  # these two describe what `save=` has written
            digest=finalist.result.digest,
            samples_ms=samples_ms,
            throttled=any(run.throttled for run in timed) or typical.throttled,
            metrics=first.metrics | typical.metrics,
        )


def _rivals(made: Sequence[tuple[Point, Result]]) -> defaultdict[str, list[list[_Finalist]]]:
    """For each problem, each of its contests' leader and those close behind it."""
    contests = defaultdict(list)
    for point, result in made:
        if result.status == "ok" and result.median_ms:
            contests[contest_of(result)].append(_Finalist(point, result))
    rivals = defaultdict(list)
    for entrants in contests.values():
        leader, *others = sorted(entrants, key=_median_ms)
        close = [each for each in others if _is_close(each, leader)]
        rivals[leader.result.problem_hash].append([leader, *close][:MOST_FINALISTS])
    return rivals


def _is_close(rival: _Finalist, leader: _Finalist) -> bool:
    doubt_ms = 2 * (spread_ms(rival.result) + spread_ms(leader.result))
    return _median_ms(rival) - _median_ms(leader) <= max(doubt_ms, CLOSE * _median_ms(leader))


def _affordable(contest: list[_Finalist], left_s: float) -> list[_Finalist]:
    chosen = []
    for finalist in contest:
        left_s -= finalist.cost_s
        too_slow = finalist.result.device == "cpu" and _median_ms(finalist) > LONGEST_CPU_LAUNCH_MS
        # Whoever asks for a single sample wants an answer, not a ranking.
        if left_s < 0 or too_slow or finalist.result.samples < 2:
            break
        chosen.append(finalist)
    return chosen if len(chosen) > 1 else []


def _median_ms(finalist: _Finalist) -> float:
    return finalist.result.median_ms or 0.0
