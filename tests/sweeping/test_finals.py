"""A stand-in pool gives each tile the times that a test chooses."""

import pytest
from msgspec.structs import replace

from runner.report.summary import sweep_table
from runner.report.table import Screen
from runner.store import open_store
from runner.sweeping.loop import Sweep
from runner.sweeping.messages import Reply
from runner.sweeping.strategy import Listed


@pytest.fixture
def contest(path, make, remarks):
    def hold(times, count=10, spread=0.0, **run):
        """`times` has, by tile, a time or a status for each turn. The last one repeats."""
        plan, order = make.plan(tiles=tuple(times)), []
        plain = make.outcomes(plan, **run)[0].run

        class StandIn(list):
            capacity, repeats, submit = 100, False, list.append

            def wait(self):
                task = self.pop(0)
                tile = task.job.params["tile"]
                turn = times[tile][min(order.count(tile), len(times[tile]) - 1)]
                taken = task.job.settings.min_samples if tile in order else count
                order.append(tile)
                if isinstance(turn, str):
                    run = replace(plain, status=turn, message="out[3] differs", samples_ms=())
                else:
                    run = replace(
                        plain, samples_ms=tuple(turn + spread * (i % 3 - 1) for i in range(taken))
                    )
                return [Reply(task=task, answer=run)]

        with open_store(str(path), create=True) as store:
            sweep = Sweep(store.begin_sweep(plan, make.provenance), plan.space, store, remarks)
            summary = sweep.run(Listed(list(plan.space.points())), StandIn())
            assert store.results() == summary.results
        return summary, order[len(times) :]

    return hold


def test_close_rivals_take_turns_and_their_rows_are_replaced(contest):
    summary, again = contest({8: [0.100, 0.103], 16: [0.101], 32: [0.2]})

    assert again == [8, 16, 16, 8, 8, 16]
    assert [(r.median_ms, r.samples) for r in summary.results] == [
        (0.103, 15),
        (0.101, 15),
        (0.2, 10),
    ]
    assert sweep_table(summary, Screen())[-1] == "Winner: run 2, tile=16, 0.1010 ms"


def test_overlapping_spreads_are_a_tie(contest):
    summary, _ = contest({8: [0.100], 16: [0.101], 32: [0.11]}, spread=0.001)

    lines = sweep_table(summary, Screen())
    assert [line.endswith(" tie") for line in lines[2:5]] == [True, True, False]
    assert lines[-1].endswith("in a tie with run 2")


def test_a_finalist_that_goes_wrong_loses_its_time(contest, remarks):
    summary, again = contest({8: [0.100, 0.100, "wrong"], 16: [0.101]})

    assert again.count(8) == 2
    assert [(r.status, r.median_ms) for r in summary.results] == [("wrong", None), ("ok", 0.101)]
    assert remarks == ["run 1 wrong: passed once, but failed when timed again: out[3] differs"]


def test_a_finalist_that_cannot_run_again_keeps_its_time(contest):
    summary, _ = contest({8: [0.100, "skipped"], 16: [0.101]})
    assert (summary.results[0].status, summary.results[0].samples) == ("ok", 10)


def test_there_are_four_finalists_at_most(contest):
    _, again = contest({tile: [0.1 + tile / 1e5] for tile in range(20)})
    assert sorted(again) == sorted([0, 1, 2, 3] * 3)


@pytest.mark.parametrize(
    ("first", "second", "count"), [(0.1, 0.11, 10), (1500.0, 1501.0, 3), (0.1, 0.1, 1)]
)
def test_clear_leads_slow_kernels_and_single_samples_are_not_timed_again(
    contest, first, second, count
):
    assert contest({8: [first], 16: [second]}, count)[1] == []
