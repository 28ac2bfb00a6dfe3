import json
import math

import pytest
from msgspec.structs import replace

from runner.records.errors import RefusedError
from runner.records.result import SourceText
from runner.records.run import Resources
from runner.store import open_store


def ask(store, text):
    return list(store.sql(text).rows)


def test_a_run_comes_back_whole_from_another_connection(store, target, make):
    plan = make.plan(values={"mask_width": 3, "streams": 2}, name="first")
    added = make.sweep(
        store,
        plan,
        checksum="18446744073709401616",
        flops=6e6,
        bytes_moved=3e6,
        throttled=False,
        resources=Resources(registers=32, occupancy=0.5),
        metrics={"accuracy": 0.86},
    )
    with open_store(target, create=False) as other:
        assert other.results() == added
        details = other.details(1)
    result, job = details.result, plan.space.job((0, 0))
    assert (result.run_id, result.started_at) == (1, "2030-01-02 03:04:05.000")
    assert (result.tile, result.mask_width, result.streams) == (8, 3, 2)
    assert (result.timed, result.cache, result.precision) == ("end_to_end", "cold", None)
    assert (result.median_ms, result.min_ms, result.gflops, result.gb_per_s) == (3, 1.5, 2, 1)
    assert (result.checksum, result.registers, result.samples) == ("18446744073709401616", 32, 3)
    assert result.throttled is False
    assert result.params == {"n": 100, "mask_width": 3, "tile": 8}
    for name in ("problem_hash", "config_hash", "source_hash", "job_hash"):
        assert getattr(result, name) == getattr(job, name)
    assert details.samples_ms == (6, 3, 1.5)
    assert details.metrics == {"accuracy": 0.86}
    assert details.sources == (SourceText(path="scale.cu", text=make.code.decode()),)
    assert details.device == make.device
    assert (details.sweep.name, details.sweep.versions) == ("first", {"nvcc": "13.0"})
    assert (details.sweep.git_dirty, details.sweep.imported) == (True, False)


def test_an_unfinished_sweep_gives_back_its_plan_and_the_points_that_ran(store, make):
    plan = make.plan(tiles=(1, 1.0, True, "1", None, math.inf, 2**70), code=b"// caf\xe9\0\r\n")
    first, second = make.sweep(store, plan, times=(1.0, 2.0))
    stored = store.plan_of(first.sweep_id)
    assert stored == plan
    assert repr(stored.space) == repr(plan.space)  # 1, 1.0 and True are equal, but not the same
    assert store.points_of(first.sweep_id) == {(0, 0): first, (0, 1): second}
    assert store.details(1).sweep.finished_at is None
    store.finish_sweep(first.sweep_id)
    assert store.details(1).sweep.finished_at >= store.details(1).sweep.started_at


def test_each_run_keeps_the_source_that_it_ran(store, make):
    for code in (b"old", b"new", b"old"):
        make.sweep(store, make.plan(code=code), times=(1.0,))
    assert ask(store, "SELECT text FROM sources ORDER BY run_id") == [("old",), ("new",), ("old",)]
    assert ask(store, "SELECT COUNT(*) FROM stored_code") == [(2,)]
    assert ask(store, "SELECT COUNT(*) FROM devices") == [(1,)]


def test_results_are_filtered_and_limited_to_the_latest(store, make):
    make.sweep(store)
    make.sweep(store, make.plan(workload="other", variant="tuned"), status="unchecked")

    def ids(**filters):
        return [result.run_id for result in store.results(**filters)]

    assert ids(limit=2) == [5, 6]
    assert ids(workload="scale", limit=2) == [2, 3]
    assert ids(sweep_id=2) == ids(variant="tuned") == ids(status="unchecked") == [4, 5, 6]
    assert ids(limit=0) == ids(sweep_id=2**70) == ids(workload="scale", variant="tuned") == []
    assert ids(limit=2**70) == ids() == [1, 2, 3, 4, 5, 6]


def test_best_is_the_fastest_checked_run_among_those_that_compare(store, make):
    make.sweep(store, times=(0.1,), status="unchecked")
    make.sweep(store, samples_ms=())
    make.sweep(store, times=(0.9,))
    winner = make.sweep(store, make.plan(variant="tuned"), times=(0.7, 0.5, 0.5))[1]
    make.sweep(store, times=(0.6,), device=replace(make.device, driver="newer"))
    apart = [
        make.sweep(store, make.plan(precision="tf32"))[1],
        make.sweep(store, make.plan(values={"n": 5}))[1],
        make.sweep(store, make.plan(values={"streams": 2}))[1],
        make.sweep(store, make.plan(values={"timing.cache": "warm"}))[1],
        make.sweep(store, device=replace(make.device, name="A100"))[1],
    ]
    other = make.sweep(store, make.plan(workload="zoom"))[1]
    assert store.best("scale") == [winner, *apart]
    assert store.best() == [winner, *apart, other]


def test_sweeps_are_found_by_number_by_name_and_as_last(store, make):
    with pytest.raises(RefusedError, match="no sweeps yet"):
        store.sweep_id("last")
    for name in ("nightly", "2030", "nightly", None):
        store.begin_sweep(make.plan(name=name), make.provenance)
    assert [store.sweep_id(text) for text in ("1", "2030", "nightly", "last")] == [1, 2, 3, 4]
    with pytest.raises(RefusedError, match=r"Did you mean 'nightly'.* id .* the last is 4"):
        store.sweep_id("nightyl")
    for missing in ("5", "9" * 5000, "²", "\udcff"):
        with pytest.raises(RefusedError, match="has no sweep"):
            store.sweep_id(missing)


@pytest.mark.parametrize("number", [9, 2**70])
def test_missing_runs_and_sweeps_are_refused(store, make, number):
    make.sweep(store)
    with pytest.raises(RefusedError, match=f"no run {number}. The last is 3"):
        store.details(number)
    for method in (store.plan_of, store.points_of, store.finish_sweep):
        with pytest.raises(RefusedError, match=f"no sweep {number}"):
            method(number)


def test_parameters_compare_as_numbers_and_as_text(store, make):
    make.sweep(store, make.plan(tiles=(8, 16, 100.5), values={"dtype": "float32", "id": "007"}))
    where = "SELECT run_id FROM parameters WHERE {} ORDER BY run_id"
    assert ask(store, where.format("name = 'tile' AND value > 8")) == [(2,), (3,)]
    assert ask(store, where.format("name = 'tile' AND value = 100.5")) == [(3,)]
    assert ask(store, where.format("name = 'tile' AND value IN (8, 16)")) == [(1,), (2,)]
    assert len(ask(store, where.format("value = 'float32'"))) == 3
    assert len(ask(store, where.format("value = '007'"))) == 3
    assert ask(store, "SELECT tile FROM results ORDER BY tile") == [(8,), (16,), (100.5,)]


def test_no_value_fails_a_write(store, make):
    odd, shown = "a\0b\udcff'?%s\t\\N", "a\\x00b\\udcff'?%s\t\\N"
    tiles = ("auto", True, None, 2**70, -(10**400), math.inf, math.nan, odd)
    plan = make.plan(tiles, {odd: odd}, name=odd, path="caf\udce9.cu", variant=odd)
    results = make.sweep(
        store,
        plan,
        times=[1.0] * len(tiles),
        message=odd,
        max_error=math.nan,
        flops=10**30,
        metrics={"nan": math.nan, "inf": math.inf, "huge": 2**70, "vast": 10**400, odd: 1.0},
        device=replace(make.device, name=odd, attributes={odd: math.nan}),
    )
    assert [r.tile for r in results] == ["auto", True, None, 2**70, -(10**400), "inf", "nan", shown]
    details = store.details(1)
    assert (details.result.message, details.result.max_error) == (shown, None)
    assert math.isnan(details.metrics.pop("nan"))
    assert details.metrics == {"inf": math.inf, "huge": 2.0**70, "vast": math.inf, shown: 1.0}
    assert store.results(variant=odd) == results
    assert store.plan_of(store.sweep_id(odd)).files == plan.files
    assert repr(store.plan_of(1).space) == repr(plan.space)
    for (params,) in ask(store, "SELECT params FROM results"):
        assert json.loads(params, parse_constant=pytest.fail)[shown] == shown


def test_an_interrupted_batch_leaves_nothing_behind(store, make):
    class Interrupting(dict):
        def items(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make.sweep(store, metrics=Interrupting())
    assert store.results() == []
    assert [result.run_id for result in make.sweep(store)] == [1, 2, 3]
    assert store.details(1).device == make.device
