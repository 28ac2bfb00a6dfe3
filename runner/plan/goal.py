"""Checks `search`, `budget` and `objective`, and gives the jobs the settings that they imply."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from runner.plan.names import Names
from runner.records.errors import RefusedError, nearest
from runner.records.expressions import Scalar
from runner.records.goal import ENERGY_METRIC, SEARCH_CUTOFF, TIME, Budget, Objective
from runner.records.settings import Options
from runner.records.space import Branch, Space


def check_goal(names: Names, options: Options, branches: Sequence[Branch]) -> None:
    def check(key: str, verify: Callable[[], object]) -> None:
        if node := names.get(key):
            try:
                verify()
            except RefusedError as error:
                raise node.refusal(str(error)) from None

    typed = {key for key in ("search", "budget") if (node := names.get(key)) and node.origin.typed}
    if typed != {"search"} or options.search != "grid":  # a typed grid sets a file's budget aside
        check("budget", lambda: _check_budget(options))
    check("objective", lambda: _check_objective(Objective.parse(options.objective), branches))


def _check_budget(options: Options) -> None:
    Budget.parse(options.budget)
    if options.budget is not None and options.search == "grid":
        raise RefusedError(
            "a grid runs every combination. Add search=smart or search=random, or set budget=null"
        )


def _check_objective(objective: Objective, branches: Sequence[Branch]) -> None:
    metric = objective.metric
    if metric in (None, ENERGY_METRIC) or "." in str(metric):
        return
    if not any(branch.recipe.metrics for branch in branches):
        raise RefusedError(
            f"{branches[0].recipe.workload} has no 'metrics' function that could give "
            f"'{metric}'. {nearest(str(metric), ['time', 'energy'])}"
        )


def with_implied_settings(space: Space) -> Space:
    """They are the jobs' own, so that a hash tells such a run from an ordinary one."""
    objective = Objective.parse(space.options.objective)
    implied: dict[str, Scalar] = {}
    if objective.metric == ENERGY_METRIC:
        implied["timing.energy"] = True
    if objective == TIME and space.options.search != "grid":
        implied["timing.cutoff"] = SEARCH_CUTOFF
    if not implied:
        return space
    branches = (replace(branch, values=implied | branch.values) for branch in space.branches)
    return replace(space, branches=tuple(branches))
