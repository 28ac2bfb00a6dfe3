import numpy as np
import pytest

from runner.workloads import conv1d

QUICK = ["timing.min_samples=1", "timing.noise=9"]
FLAWED_SUMS = """
import numpy as np

def whole(signal, mask):
    padded = np.pad(signal.astype(float), (len(mask) // 2, (len(mask) - 1) // 2))
    return np.correlate(padded, mask).astype(np.float32)

def one_term_short(signal, mask):
    out, middle = whole(signal, mask), len(mask) // 2
    out[middle] -= np.quantile(abs(signal[: len(mask)] * mask), 0.1 if mask.min() < 0 else 0)
    return out
"""
FLAWED_VARIANTS = """
workload: conv1d
variants:
  whole: {call: "flawed.py:whole"}
  direct: {call: "flawed.py:one_term_short"}
  transform: {call: "flawed.py:one_term_short", tolerance: {atol: transform_error}}
"""


def random_sizes(seed):
    random = np.random.default_rng(seed)
    lengths = [1, 2, *random.integers(3, 40, 2), *random.integers(500, 6000, 2)]
    return {"n": lengths * 3, "mask_width": np.repeat([1, 46, 2777], len(lengths))}


@pytest.mark.parametrize(("n", "width"), [(1, 1), (9, 4), (3, 8), (5, 301), (140001, 258)])
def test_reference_follows_the_formula(n, width):
    random = np.random.default_rng(0)
    signal, mask = random.normal(size=n), random.normal(size=width)
    expected = np.zeros(n)
    for j, weight in enumerate(mask):
        at = np.arange(n) - width // 2 + j
        expected += np.where((at >= 0) & (at < n), signal[at % n], 0) * weight
    np.testing.assert_allclose(conv1d.reference(signal, mask), expected, atol=1e-12)


def test_kernels_match_the_reference_at_random_sizes(sweep, paired, assert_ok, device):
    variants = "variant=basic,constant,tiled,tuned,fft"
    problem = ["workload=conv1d", "inputs=random", *paired(**random_sizes(seed=1))]
    assert_ok(sweep(*problem, variants, f"device={device}", *QUICK), 5 * 18)


def test_direct_sums_are_exact_on_any_number_of_streams(sweep, assert_ok, device):
    axes = ["variant=basic,constant,tiled,tuned", "mask_width=46,2777", "streams=null,1,3,4"]
    results = sweep("workload=conv1d", "n=3001", *axes, f"device={device}", *QUICK)
    assert_ok(results, 32)
    assert {result.max_error for result in results} == {0}
    assert len({result.digest for result in results}) == 2


def test_fft_takes_a_mask_that_outgrows_one_transform_in_parts(sweep, assert_ok, device):
    axes = ["mask_width=768,769,2777", "streams=null,3", "longest=1024"]
    assert_ok(
        sweep("workload=conv1d", "variant=fft", "n=5003", *axes, f"device={device}", *QUICK), 6
    )


def test_constant_is_skipped_once_the_mask_outgrows_constant_memory(sweep, device):
    problem = ["workload=conv1d", "n=100", "mask_width=16384,16385"]
    fitting, beyond = sweep(*problem, "variant=constant", f"device={device}", *QUICK)
    assert (fitting.status, beyond.status) == ("ok", "skipped")
    assert "constant" in beyond.message


@pytest.mark.parametrize("inputs", ["integers", "random"])
def test_tolerance_catches_one_dropped_term_of_ten_thousand(sweep, write, inputs):
    write("flawed.py", FLAWED_SUMS)
    write("flawed.yaml", FLAWED_VARIANTS)
    whole, *short = sweep("flawed.yaml", "n=10000", f"inputs={inputs}", "device=cpu", *QUICK)
    assert whole.status == "ok"
    assert [(r.status, "[5000]" in r.message) for r in short] == [("wrong", True)] * 2


def test_libraries_say_why_they_cannot_run_on_a_cpu(sweep, assert_ok):
    results = sweep("experiment=conv1d", "n=50", "mask_width=46", "device=cpu", *QUICK)
    assert_ok(results[:5], 5)
    assert [(r.variant, r.status, r.message) for r in results[5:]] == [
        ("cudnn", "skipped", "cuDNN needs an NVIDIA GPU"),
        ("cupy", "skipped", "CuPy needs an NVIDIA GPU"),
    ]


@pytest.mark.gpu
@pytest.mark.parametrize(("variant", "library"), [("cudnn", "torch"), ("cupy", "cupy")])
def test_libraries_match_the_reference_at_random_sizes(sweep, paired, assert_ok, variant, library):
    pytest.importorskip(library)
    problem = ["workload=conv1d", "inputs=random", *paired(**random_sizes(seed=2))]
    assert_ok(sweep(*problem, f"variant={variant}", "device=cuda", *QUICK), 18)


@pytest.mark.gpu
def test_kernels_are_right_at_the_standard_size(sweep, assert_ok):
    axes = ["variant=basic,constant,tiled,tuned,fft", "inputs=integers,random"]
    assert_ok(sweep("workload=conv1d", *axes, "device=cuda", *QUICK), 10)
