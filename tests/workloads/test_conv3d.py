import itertools

import numpy as np
import pytest

from runner.workloads import conv3d

QUICK = ["timing.min_samples=1", "timing.noise=9"]
KERNELS = ["workload=conv3d", "variant=basic,tiled,tuned"]
CASE = {"input.dat": "5\n1. 1. 2.\n3 4", "kernel.dat": "1\n0.5", "output.dat": "5\n1 1 2\n1.5 2"}
FLAWED_SUMS = """
import numpy as np
from runner.workloads.conv3d import reference

def one_term_short(volume, mask):
    out = reference(volume, mask)
    out[1, 1, 1] -= np.quantile(abs(volume[:3, :3, :3] * mask), 0.1)
    return out
"""


def random_sizes(seed):
    random = np.random.default_rng(seed)
    small = random.integers(1, 20, (4, 3))
    depth, height, width = np.array([(1, 1, 1), *small, (35, 11, 133)]).T
    return {
        "depth": [*depth] * 2,
        "height": [*height] * 2,
        "width": [*(width | 1), *(width + 3) // 4 * 4],
    }


@pytest.mark.parametrize("width", [1, 2, 3])
def test_reference_follows_the_formula_however_it_is_cut(width, monkeypatch):
    monkeypatch.setattr(conv3d, "_BLOCK_ELEMENTS", 24)
    random = np.random.default_rng(0)
    volume, mask = random.normal(size=(5, 3, 4)), random.normal(size=(width,) * 3)
    expected = np.zeros_like(volume)
    for at, offset in itertools.product(np.ndindex(volume.shape), np.ndindex(mask.shape)):
        source = np.add(at, offset) - width // 2
        if all(source >= 0) and all(source < volume.shape):
            expected[at] += volume[tuple(source)] * mask[offset]
    np.testing.assert_allclose(conv3d.reference(volume, mask), expected, atol=1e-13)


def test_every_kernel_passes_every_case(sweep, assert_ok, device, data):
    assert_ok(sweep(*KERNELS, f"data={data / 'conv3d'}", f"device={device}", *QUICK), 3 * 6)


@pytest.mark.parametrize("mask_width", [3, 4])
def test_kernels_match_the_reference_at_random_sizes_and_on_streams(
    sweep, paired, assert_ok, device, mask_width
):
    axes = [f"mask_width={mask_width}", *paired(**random_sizes(seed=mask_width)), "streams=null,3"]
    assert_ok(sweep(*KERNELS, *axes, f"device={device}", *QUICK), 3 * 12 * 2)


def test_tuned_takes_the_narrowest_and_wide_masks(sweep, assert_ok, device):
    problem = ["workload=conv3d", "depth=11", "height=10", "width=12", "mask_width=1,9"]
    assert_ok(sweep(*problem, "variant=tuned", f"device={device}", *QUICK), 2)


def test_tolerance_catches_one_small_dropped_term(sweep, write):
    write("flawed.py", FLAWED_SUMS)
    write("flawed.yaml", "workload: conv3d\ncall: flawed.py:one_term_short")
    (result,) = sweep("flawed.yaml", "preset=small", "device=cpu")
    assert result.status == "wrong"
    assert "[1, 1, 1]" in result.message


def test_a_case_sets_the_sizes_and_cupy_says_why_it_cannot_run_on_a_cpu(sweep, write):
    for name, text in CASE.items():
        write(f"case/{name}", text)
    basic, cupy = sweep("workload=conv3d", "variant=basic,cupy", "data=case", "device=cpu", *QUICK)
    assert (basic.status, basic.checksum) == ("ok", "3.5")
    assert (cupy.status, cupy.message) == ("skipped", "CuPy needs an NVIDIA GPU")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("kernel.dat", "2\n1 1", r"kernel\.dat has 2 weights, but a mask is a cube"),
        ("kernel.dat", "1\nhalf", r"kernel\.dat.*half"),
        ("input.dat", "5\n1 1 3\n3 4", r"input\.dat gives the shape \[1, 1, 3\], but has 2"),
        ("input.dat", "5\n1 0.5 4\n3 4", r"input\.dat must give a depth, height and width"),
        ("input.dat", "2\n3 4", r"input\.dat must give a depth, height and width"),
        ("output.dat", "5\n2 1 1\n1.5 2", r"shapes do not fit together: 'out' is \[2, 1, 1\]"),
    ],
)
def test_ill_fitting_files_are_refused(assert_case_refused, name, text, cause):
    assert_case_refused("conv3d", CASE | {name: text}, cause)


@pytest.mark.gpu
def test_cupy_passes_every_case_and_random_sizes(sweep, paired, assert_ok, data):
    pytest.importorskip("cupy")
    cupy = ["workload=conv3d", "variant=cupy", "device=cuda", *QUICK]
    assert_ok(sweep(*cupy, f"data={data / 'conv3d'}"), 6)
    assert_ok(sweep(*cupy, "mask_width=3,4", *paired(**random_sizes(seed=0))), 24)


@pytest.mark.gpu
def test_kernels_are_right_at_the_standard_size(sweep, assert_ok):
    assert_ok(sweep(*KERNELS, "device=cuda", *QUICK), 3)
