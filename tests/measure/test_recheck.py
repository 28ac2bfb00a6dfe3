"""The second problem: when there is one, and what differs in it."""

import numpy as np
import pytest

from runner.devices.cpu.device import CpuDevice
from runner.measure.bench import Bench
from runner.measure.tools import Tools
from runner.plan import Request, plan
from runner.records.errors import RefusedError, SkippedError

FRESH = "check.fresh_inputs"
WHOLE = "arrays.x.fill={integers:[-9,9]}"
TRUNCATING = "def run(x): return 2 * np.trunc(x)"


@pytest.fixture
def case(folder):
    (folder / "case").mkdir()
    np.save(folder / "case" / "x.npy", np.arange(100, dtype=np.float32))
    return "data=case"


def test_the_default_workload_keeps_its_checksum_and_meets_new_inputs(sweep, metric, device):
    runs = sweep("variant=tiled", "preset=small", "recheck.enabled=true,false", f"device={device}")

    assert [(run.status, metric(run, FRESH)) for run in runs] == [("ok", 1), ("ok", 0)]
    assert len({(run.checksum, run.problem_hash) for run in runs}) == 1


@pytest.mark.parametrize(
    ("python", "overrides", "fresh"),
    [
        ("", [], 1),
        ("", ["arrays.x.fill=ones"], 0),
        ("def reference(n): return np.ones(n)\nrun = lambda n: np.ones(n, 'f4')", [], 0),
        ("def reference(x): return x * 0 + 1\nrun = lambda n: np.ones(n, 'f4')", [], 0),
    ],
)
def test_there_is_a_second_problem_if_a_new_seed_changes_the_answer(
    sweep, doubling, metric, python, overrides, fresh
):
    (run,) = sweep(doubling(python), *overrides)

    assert (run.status, metric(run, FRESH)) == ("ok", fresh)


def test_inputs_from_files_are_rechecked_only_where_that_is_declared(sweep, doubling, metric, case):
    (alone,) = sweep(doubling(TRUNCATING), case)
    (declared,) = sweep(doubling(TRUNCATING, "recheck: {}"), case)

    assert (alone.status, metric(alone, FRESH)) == ("ok", 0)
    assert (declared.status, declared.checksum) == ("wrong", alone.checksum)


def test_inputs_beside_a_file_are_renewed(sweep, doubling, metric, folder):
    np.save(folder / "gain.npy", np.float32([3]))
    python = "def reference(x, gain): return gain * x\nrun = reference"
    (run,) = sweep(doubling(python), "+arrays.gain={dtype:float32,shape:[1],fill:{file:gain.npy}}")

    assert (run.status, metric(run, FRESH)) == ("ok", 1)


@pytest.mark.parametrize("tolerance", ["{rtol:0,atol:0}", "{rtol:1e-5,atol:0}"])
def test_a_tolerance_meant_for_whole_numbers_does_not_refuse_fractions(sweep, metric, tolerance):
    (run,) = sweep("workload=conv1d", "n=999", "mask_width=99", f"tolerance={tolerance}")

    assert (run.status, metric(run, FRESH)) == ("ok", 1), run.message


def test_the_message_gives_the_overrides_that_show_the_fault(sweep, doubling):
    path = doubling(TRUNCATING, "recheck: {arrays: {x: {fill: normal}}, seed: 7}")
    (run,) = sweep(path, WHOLE)

    assert "not on new ones (arrays={x:{fill:normal}} seed=7): y[0] is" in run.message
    assert sweep(path, "arrays={x:{fill:normal}}", "seed=7")[0].message.startswith("y[0] is")


def test_a_reference_that_fails_on_another_seed_costs_only_the_recheck(
    sweep, doubling, metric, remarks
):
    python = "def fill(n, seed): return np.arange(n) + [0][seed]"
    (run,) = sweep(doubling(python), "arrays.x.fill=f.py:fill")

    assert (run.status, metric(run, FRESH)) == ("ok", 0)
    assert any("seed=1 fails" in each and "IndexError" in each for each in remarks)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("recheck: {m: 3}", "'m' is not a parameter"),
        ("recheck: {n: 3}", "not the arrays' shapes"),
        ("recheck: {n: many}", "expected a number"),
        ("recheck: {seed: -1}", "a whole number"),
        ("gain: 2\nrecheck: {gain: 3}", "nor what the launches are given"),
    ],
)
def test_a_recheck_may_change_only_the_inputs(sweep, doubling, keys, cause):
    python = "def reference(x, gain=2): return gain * x\nrun = reference"

    with pytest.raises(RefusedError, match=cause):
        sweep(doubling(python, keys))


def test_single_values_named_like_the_new_keys_stay_parameters(sweep, doubling):
    python = "def run(x, recheck, files): return (recheck - files) * x"
    (run,) = sweep(doubling(python, "recheck: 5\nfiles: 3"))

    assert (run.status, run.params["recheck"], run.params["files"]) == ("ok", 5, 3)


@pytest.mark.parametrize("free_mb", [100, 22, 18])
def test_a_job_that_fits_only_without_a_second_problem_runs(doubling, monkeypatch, free_mb):
    """Each array has 4 MB: the job needs four, and the second problem two more."""
    planned = plan(Request((doubling(), "n=1000000"), multirun=True))
    job, device = planned.space.job((0,)), CpuDevice()
    allocate, free, held = device.allocate, device.free, {}

    def allocate_within(nbytes, name, margin=0):
        if sum(held.values()) + nbytes > free_mb * 1e6:
            raise SkippedError("out of memory")
        held[address := allocate(nbytes, name, margin)] = nbytes
        return address

    monkeypatch.setattr(device, "allocate", allocate_within)
    monkeypatch.setattr(device, "free", lambda address: (held.pop(address), free(address)))
    monkeypatch.setattr("runner.measure.bench.start_listening", lambda: None)
    bench = Bench(device, planned.files, lambda what, limit_s: None, Tools(planned.files, 0))
    run = bench.measure(job, bench.compile_ahead(job))

    assert (run.status, run.metrics[FRESH]) == ("ok", free_mb > 24), run.message


@pytest.mark.parametrize(
    ("low", "answer", "given", "status", "said"),
    [
        (0, "x.mean()", "x.mean()", "ok", ""),
        (0, "x.mean()", "kept.setdefault(0, x.mean())", "wrong", "'m' stayed the same"),
        (0, "x.mean()", "0.5", "wrong", "with x halved): m[0] is 0.5"),
        (1, "x.mean()", "1.5", "unchecked", "'m' stayed the same"),
        (0, "3.0", "3.001", "ok", ""),
    ],
)
def test_each_output_must_follow_its_answer(sweep, doubling, low, answer, given, status, said):
    python = f"""
        kept = {{}}
        def reference(x): return dict(y=2 * x, m={answer})
        def run(x): return dict(y=2 * x, m=np.float32([{given}]))
    """
    fill = f"arrays.x.fill={{uniform:[{low},{low + 1}]}}"
    arrays = ("n=100000", fill, "+arrays.m={dtype:float32,shape:[1],role:out}")
    (run,) = sweep(doubling(python, "tolerance: {rtol: 1e-2}"), *arrays)

    assert run.status == status, run.message
    assert said in (run.message or "")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("np.full(x.shape, x.max())", "ok"),
        ("np.full(x.shape, x.flat[np.abs(x).argmax()])", "wrong"),
        ("np.full(x.shape, x.max() + [0][int(x.min() < 0)])", "crashed"),
    ],
)
def test_other_fills_are_tried_though_the_answer_stays(sweep, doubling, body, status):
    python = f"def reference(x): return np.full(x.shape, x.max())\ndef run(x): return {body}"
    recheck = "recheck: {arrays: {x: {fill: {integers: [-4, 3]}}}}"

    (run,) = sweep(doubling(python, recheck), "+arrays.x.fill={integers:[0,3]}")

    assert run.status == status, run.message
    assert status == "ok" or "but not on new ones" in run.message
