import numpy as np
import pytest

from runner.workloads import sinsum

QUICK = ["timing.min_samples=1", "timing.noise=9"]
FLAWED_SUMS = """
import numpy as np

def summed(a, b, terms, short):
    sines = np.sin(np.arange(terms, dtype=np.float32)[:, None] + a * b)
    if short:
        sines[abs(sines[:, 7]).argsort()[terms // 50], 7] = 0
    return sines.sum(axis=0)
"""
FLAWED_VARIANT = """
workload: sinsum
short: false
call: flawed.py:summed
"""


def test_standard_inputs_follow_their_formulas():
    i = np.arange(100003)
    np.testing.assert_allclose(sinsum.sines(i.shape), np.sin(i), rtol=2**-24)
    np.testing.assert_allclose(sinsum.cosines(i.shape), np.cos(2 * i - 5), rtol=2**-24)


@pytest.mark.parametrize("terms", [1, 2, 100])
def test_closed_form_is_the_sum(terms):
    a, b = np.random.default_rng(0).normal(size=(2, 20001))
    expected = np.sin(np.arange(terms)[:, None] + a * b).sum(axis=0)
    np.testing.assert_allclose(sinsum.reference(a, b, terms), expected, atol=1e-6)


def test_kernels_match_the_reference_at_random_sizes_and_on_streams(
    sweep, paired, assert_ok, device
):
    random = np.random.default_rng(0)
    sizes = paired(n=[1, 2, *random.integers(3, 3000, 4)], terms=[1, 100, 301] * 2)
    axes = ["variant=basic,tuned", "streams=null,3", *sizes]
    assert_ok(sweep("workload=sinsum", "inputs=random", *axes, f"device={device}", *QUICK), 24)


def test_tolerance_catches_one_small_dropped_term(sweep, write):
    write("flawed.py", FLAWED_SUMS)
    write("flawed.yaml", FLAWED_VARIANT)
    whole, short = sweep("flawed.yaml", "n=1000", "short=false,true", "device=cpu", *QUICK)
    assert (whole.status, short.status) == ("ok", "wrong")
    assert "[7]" in short.message


def test_streams_experiment_compares_with_one_cpu_core(sweep, assert_ok, device):
    results = sweep("experiment=streams", "n=1001", f"device={device}", *QUICK)
    assert_ok(results, 5)
    assert {(r.variant, r.device, r.streams) for r in results} == {
        ("sequential", "cpu", None),
        *[("basic", device, streams) for streams in (1, 2, 4, 8)],
    }


def test_streams_experiment_prints_the_acceleration_over_the_cpu(cli):
    finished = cli("experiment=streams", "n=1001", *QUICK)
    assert finished.returncode == 0
    assert "over the baseline, sequential" in finished.stdout + finished.stderr


def test_the_floor_for_streams_times_transfers_alone(sweep, device, pytestconfig):
    floor = pytestconfig.rootpath / "benchmarks/variants/sinsum_transfers.yaml"
    (result,) = sweep(floor, "n=1001", "streams=2", f"device={device}", *QUICK)
    assert (result.status, result.timed) == ("unchecked", "end_to_end")


@pytest.mark.gpu
def test_kernels_are_right_at_the_standard_size(sweep, assert_ok):
    axes = ["variant=basic,tuned", "inputs=formula,random"]
    assert_ok(sweep("workload=sinsum", *axes, "device=cuda", *QUICK), 4)
