"""Every output is judged, by a judge that can fail, and the time is that of the work."""

import numpy as np
import pytest

from runner.measure.checking import MOST_JUDGED

TWO_OUTPUTS = """
    def reference(x): return {"y": 2 * x, "top": x.max()}
    def run(x, y, top, writes):
        y[:] = 2 * x
        if writes: top[0] = x.max()
"""


def test_an_output_that_a_case_lacks_is_judged_by_the_reference(sweep, doubling, folder):
    (folder / "case").mkdir()
    np.save(folder / "case" / "x.npy", np.arange(9, dtype=np.float32))
    np.save(folder / "case" / "y.npy", 2 * np.arange(9, dtype=np.float32))
    path = doubling(TWO_OUTPUTS, "writes: true")
    problem = (path, "data=case", "+arrays.top={dtype:float32,shape:[1],role:out}")

    whole, partial = sweep(*problem, "writes=true,false")
    (unjudged,) = sweep(*problem, "reference=null")

    assert (whole.status, partial.status, unjudged.status) == ("ok", "wrong", "unchecked")
    assert "never written in 'top'" in partial.message
    assert "judges the output 'top'" in unjudged.message


def test_a_reference_of_nothing_but_nan_is_blamed(sweep, doubling):
    python = "def reference(x): return x / np.sqrt(x).sum()\ndef run(x, y): y += x"
    (run,) = sweep(doubling(python))

    assert (run.status, run.median_ms) == ("wrong", None)
    assert "e.yaml: reference: reference() gave only NaN for 'y'" in run.message


def test_a_check_that_cannot_fail_leaves_a_run_unchecked(sweep, doubling):
    python = "def check(x, y): np.allclose(y, 2 * x)"
    (run,) = sweep(doubling(python, "check: f.py:check"), "reference=null")

    assert (run.status, run.message[:19]) == ("unchecked", "check() cannot fail")


@pytest.mark.parametrize(("body", "status"), [("y[:] = x", "ok"), ("pass", "unchecked")])
def test_a_check_that_only_says_true_is_obeyed_with_a_warning(sweep, doubling, body, status):
    python = f"def check(y): return True\ndef run(x, y): {body}"
    (run,) = sweep(doubling(python, "check: f.py:check"), "reference=null")

    assert (run.status, run.message[:19]) == (status, "check() cannot fail")


@pytest.mark.parametrize(("varies", "most"), [(False, 6), (True, 2 * MOST_JUDGED + 8)])
def test_a_check_sees_only_outputs_that_changed_and_those_up_to_a_cap(
    sweep, doubling, folder, varies, most
):
    python = f"""
        import itertools, runner.devices.cpu.device as device
        device.perf_counter_ns = itertools.count(0, 10**6).__next__  # a stall would add launches
        def run(x): return 2 * x + np.float32({varies} * 1e-4 * np.random.rand())
        def check(x, y):
            with open("calls", "a") as log: log.write(".")
            return np.allclose(y, 2 * x, atol=1e-3)
    """
    (run,) = sweep(doubling(python, "check: f.py:check"), "reference=null", "timing.min_samples=99")

    assert (run.status, run.samples) == ("ok", 99)
    assert varies * 2 * MOST_JUDGED < len((folder / "calls").read_text()) <= most


def test_a_result_that_is_computed_when_it_is_read_is_timed(sweep, doubling):
    python = """
        class Later:
            def __init__(self, x): self.x = x
            def __array__(self, dtype=None, copy=None):
                time.sleep(0.02)
                return 2 * self.x
        def run(x): return Later(x)
    """
    (run,) = sweep(doubling(python))

    assert run.status == "ok"
    assert run.min_ms >= 20


def test_a_first_call_of_over_a_second_is_not_the_time(sweep, doubling):
    python = """
        waits = [1.2]
        def run(x):
            time.sleep(waits.pop() if waits else 0)
            return 2 * x
    """
    (run,) = sweep(doubling(python))

    assert (run.status, run.samples) == ("ok", 10)
    assert run.median_ms < 1200


@pytest.mark.parametrize(
    ("check", "answer", "status"),
    [
        ("(np.diff(y) >= 0).all()", "np.sort(x)", "ok"),
        ("(np.diff(y) >= 0).all()", "0 * x", "unchecked"),
        ("np.allclose(y, x / 1000, atol=1e-2)", "0 * x", "unchecked"),
        ("np.allclose(y, 1 + x / 1000, atol=0.5)", "1 + 0 * x", "unchecked"),
        ("np.allclose(y, 0 * x)", "0 * x", "ok"),
        ("np.allclose(y, 1 + 0 * x, atol=1e-2)", "1 + 0 * x", "ok"),
    ],
)
def test_a_constant_output_is_ok_only_if_the_check_asks_for_that_constant(
    sweep, doubling, check, answer, status
):
    python = f"def check(x, y): return {check}\ndef run(x): return {answer}"
    (run,) = sweep(doubling(python, "check: f.py:check"), "reference=null")

    assert run.status == status, run.message
    assert status == "ok" or "'y' is one number throughout" in run.message


@pytest.mark.parametrize(("factor", "status"), [(2, "ok"), (3, "wrong")])
def test_a_check_may_return_a_tensors_truth(sweep, doubling, factor, status):
    pytest.importorskip("torch")
    check = f"def check(x: torch.Tensor, y: torch.Tensor): return (y == {factor} * x).all()"

    (run,) = sweep(doubling(f"import torch\n{check}", "check: f.py:check"))

    assert run.status == status, run.message


def test_a_wrong_run_names_the_defaults_that_its_reference_variant_kept(cli, write):
    write("k.cu", "__global__ void k(float* x, float* y) { *y = GAIN * *x; }")
    write(
        "e.yaml",
        """
        gain: 1
        defines: {GAIN: gain}
        arrays: {x: {dtype: float32, shape: [1]}, y: {dtype: float32, shape: [1], role: out}}
        reference: {variant: basic}
        source: k.cu
        variants: {basic: {launches: [{kernel: k, grid: 1, block: 1, args: [x, y]}]}}
        """,
    )

    said = cli("e.yaml", "gain=2", "device=cpu").stderr

    assert "the reference variant keeps gain=1" in said
    assert "with: {gain: gain}" in said
