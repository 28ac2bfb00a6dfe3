"""The best time that one device has seen among jobs that compare, for `timing.cutoff`."""

import math

from runner.records.job import Job
from runner.records.run import Run


class Leaders:
    def __init__(self) -> None:
        self._best_ms: dict[object, float] = {}

    def cutoff_ms(self, job: Job) -> float:
        factor = job.settings.cutoff
        return factor * self._best_ms.get(_contest(job), math.inf) if factor else math.inf

    def note(self, job: Job, run: Run) -> None:
        if job.settings.cutoff and (median_ms := run.median_ms):
            contest = _contest(job)
            self._best_ms[contest] = min(median_ms, self._best_ms.get(contest, math.inf))


def _contest(job: Job) -> object:
    return (job.problem_hash, job.settings.timed, job.settings.cache, job.recipe.precision)
