import re

import numpy as np
import pytest

from runner.measure.tolerances import default_bounds, magnitudes_of

PRODUCT = """
    __global__ void product(int m, int k, const float* a, const float* b, float* c) {
      float sum = 0;
      for (int p = 0; p < k; p++) sum += a[blockIdx.x * k + p] * b[p * m + threadIdx.x];
      c[blockIdx.x * m + threadIdx.x] = sum;
    }
"""


@pytest.mark.parametrize(
    ("dtype", "expected", "atol"),
    [
        ("float32", [0.5, -0.7, 0.9], 1e-5),
        ("float32", [0, 0, 0, 0, -300, 200, 1e9], 3e-3),
        ("float32", [2e-6, 4e-6, 8e-6, np.nan, np.inf], 2e-7),
        ("float32", [1, 1e-16, -1e-16, 1e-17], 1e-5),
        ("float32", [-1e9] * 9 + [2, -3, 3, 4], 3e-5),
        ("float32", [0, 0], 1e-5),
        ("float32", [], 1e-5),
        ("float16", [2e-7], 2**-24),
        ("complex64", [30 + 40j], 5e-4),
        ("int32", [10**9], 0),
    ],
)
def test_the_default_atol_follows_the_typical_size(dtype, expected, atol):
    magnitudes = magnitudes_of(np.array(expected, dtype))

    assert default_bounds(dtype, magnitudes).atol == pytest.approx(atol, rel=1e-3)


def test_the_few_elements_of_a_large_sparse_output_are_found():
    expected = np.zeros(3_000_000, np.float32)
    expected[[1, 1_000_001, 2_999_998]] = 1e-7

    assert magnitudes_of(expected).typical == pytest.approx(1e-7)


def test_a_product_of_thousands_of_terms_passes(sweep, write, device):
    write("k.cu", PRODUCT)
    write("k.py", "def reference(a, b): return a @ b")
    path = write(
        "k.yaml",
        """
        m: 64
        k: 1024
        arrays:
          a: {dtype: float32, shape: [m, k]}
          b: {dtype: float32, shape: [k, m]}
          c: {dtype: float32, shape: [m, m], role: out}
        reference: k.py:reference
        source: k.cu
        launches: [{kernel: product, grid: m, block: m, args: [m, k, a, b, c]}]
        """,
    )
    runs = sweep(path, "k=1024,4096", "timing.noise=9", f"device={device}")

    assert [(run.status, run.message) for run in runs] == [("ok", None)] * 2


def test_a_near_miss_comes_with_a_tolerance_that_passes(sweep, doubling):
    python = "def run(x, error): return 2 * x * np.float32(1 + error)"
    near, far = sweep(doubling(python, "error: 0"), "error=4e-4,4e-2")
    advice = re.search(r"looks like rounding: '(tolerance: .*)' would pass", near.message)

    assert "would pass. But first" in near.message
    assert "rounding" not in far.message
    assert sweep(doubling(python, f"error: 4e-4\n{advice[1]}"))[0].status == "ok"


def test_a_tolerance_that_passes_zeros_leaves_a_run_unchecked(sweep, doubling):
    tiny = (doubling(), "arrays.x.fill={uniform:[1e-7,2e-7]}")
    (loose,) = sweep(*tiny, "tolerance.atol=1e-5")
    advice = re.search(r"zeros would pass for 'y'.* Use (atol=\S+)$", loose.message)

    assert (loose.status, loose.samples > 0) == ("unchecked", True)
    assert sweep(*tiny, f"tolerance.{advice[1]}")[0].status == "ok"


def test_a_lone_output_may_be_small_by_chance(sweep, doubling):
    python = "def fill(seed): return [1e-9 + seed]"
    lone = (doubling(python), "n=1", "arrays.x.fill=f.py:fill", "tolerance.atol=1e-5")

    assert [run.status for run in sweep(*lone, "recheck.enabled=true,false")] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("answer", "run", "message"),
    [
        ("y + x / 1e5", "y += x / 1e5", None),
        ("y + x / 1e5", "pass", "'y' is unchanged"),
        ("x + y / 1e5", "y[:] = x", "'y' is a copy of 'x'"),
        ("x / 3 * 7 / 7 * 3", "y[:] = x", None),
        ("x + (np.arange(256) < 9) / 1e5", "y[:] = x; y[:9] += 2e-5", None),
    ],
)
def test_leaving_out_an_update_within_the_tolerance_is_not_ok(
    sweep, doubling, answer, run, message
):
    python = f"def reference(x, y): return {answer}\ndef run(x, y): {run}"
    (result,) = sweep(doubling(python), "arrays.y.role=inout", "tolerance.atol=1e-4")

    assert result.status == ("unchecked" if message else "ok"), result.message
    assert not message or result.message.startswith(message)


@pytest.mark.parametrize(
    ("n", "every", "mask"),
    [(1000, 200, -1e9), (1_000_000, 100_003, -3e38), (1000, 3, -1e3), (1000, 2, 999)],
)
@pytest.mark.parametrize(("factor", "status"), [(1 + 1e-6, "ok"), (1.0005, "wrong"), (0, "wrong")])
def test_a_mask_hides_nothing(sweep, doubling, n, every, mask, factor, status):
    python = f"""
        def reference(x): return np.where(np.arange(x.size) % {every}, {mask}, x + 9).astype("f4")
        def run(x):
            y = reference(x)
            y[::{every}] *= {factor}
            return y
        """

    (run,) = sweep(doubling(python), f"n={n}", "timing.min_samples=1", "timing.seconds=0.01")

    assert run.status == status, run.message
    assert factor or "rounding" not in run.message
