import math

import numpy as np
import pytest

COPY = """
    template <class T> __global__ void copy(int count, const T* x, T* out) {
      for (int i = threadIdx.x; i < count; i += blockDim.x) out[i] = x[i];
    }
    __global__ void copy_bytes(int count, const void* x, void* out) {
      for (int i = threadIdx.x; i < count; i += blockDim.x) ((char*)out)[i] = ((const char*)x)[i];
    }
"""
EXPERIMENT = """
    n: 5001
    dtype: float32
    width: 4
    missing: 0
    arrays:
      x: {dtype: "${dtype}", shape: [n]}
      out: {dtype: "${dtype}", shape: [n], role: out}
    source: copy.cu
    launches: [{kernel: copy_bytes, grid: 1, block: 64, args: ["(n - missing) * width", x, out]}]
"""
WIDTHS = {
    **{"bool": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "int32": 4, "uint32": 4},
    **{"int64": 8, "uint64": 8, "float16": 2, "bfloat16": 2, "float32": 4, "float64": 8},
    **{"complex64": 8, "complex128": 16},
}


@pytest.fixture
def experiment(write):
    def make(keys="reference: judge.py:reference", python="def reference(x): return x"):
        write("copy.cu", COPY)
        write("judge.py", python)
        return write("copy.yaml", f"{EXPERIMENT}    {keys}")

    return make


def test_every_type_is_checked_to_its_last_element(sweep, experiment, device):
    types, widths = ",".join(WIDTHS), ",".join(map(str, WIDTHS.values()))
    paired = (f"dtype={types}", f"width={widths}", "paired=[dtype,width]")
    runs = sweep(experiment(), *paired, "missing=0,1", f"device={device}")

    assert len(runs) == 2 * len(WIDTHS)
    for run in runs:
        if run.params["missing"]:
            assert "1 element was never written in 'out' (first at out[5000]" in run.message
        else:
            assert (run.status, run.max_error) == ("ok", 0), run.message


def test_a_seed_gives_the_same_bytes_on_every_machine_and_device(sweep, experiment, device):
    runs = sweep(experiment(), "seed=0,1", f"device={device}")

    assert [(run.checksum, run.digest) for run in runs] == [
        ("29.2229098577518", "5c78109d93d4f747"),
        ("4.106301068532048", "6170ebe8848fc1d9"),
    ]


def test_checksum_is_the_exact_sum_of_the_saved_output(sweep, experiment, device, folder):
    (run,) = sweep(experiment(), "n=200001", "save=saved", f"device={device}")

    out = np.load(folder / "saved" / str(run.run_id) / "out.npy")
    assert float(run.checksum) == math.fsum(out.tolist())
    assert out.mean() == pytest.approx(0, abs=0.01)
    assert out.std() == pytest.approx(1, abs=0.01)


def test_only_a_wrong_output_is_saved_with_the_expected_one(sweep, experiment, device, folder):
    runs = sweep(experiment(), "missing=0,1", "save=saved", f"device={device}")

    right, wrong = (folder / "saved" / str(run.run_id) for run in runs)
    assert [path.name for path in right.iterdir()] == ["out.npy"]
    assert np.array_equal(np.load(wrong / "out.expected.npy"), np.load(right / "out.npy"))
    assert np.isnan(np.load(wrong / "out.npy")[-1])


def test_integer_checksums_wrap_at_64_bits(sweep, experiment, device):
    path = experiment()
    path.write_text(path.read_text().replace("[n]}", "[n], fill: {integers: [-3, -3]}}", 1))
    (run,) = sweep(path, "dtype=int32", "n=10", f"device={device}")

    assert run.checksum == str(2**64 - 30)


def test_integers_keep_their_sign_in_a_checksum_with_floats(sweep, write):
    write("f.py", "def run(q, scale): q[:], scale[:] = -3, 0.5")
    experiment = """
        arrays:
          q: {dtype: int8, shape: [10], role: out}
          scale: {dtype: float32, shape: [1], role: out}
        call: f.py:run
        """

    (run,) = sweep(write("e.yaml", experiment), "device=cpu")

    assert run.checksum == "-29.5"


def test_without_a_reference_a_run_is_timed_but_unchecked(sweep, experiment, device):
    (run,) = sweep(experiment(""), f"device={device}")

    assert run.status == "unchecked"
    assert run.samples >= 10
    assert run.max_error is None


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("return bool((out == x).all())", "ok", None),
        ("return bool((out != x).all())", "wrong", "returned False"),
        ("return 'too blue'", "wrong", "too blue"),
        ("assert out[0] > 99, 'too small'", "wrong", "judge.py:1: too small"),
        ("return 1 / 0", "crashed", "ZeroDivisionError"),
    ],
)
def test_a_check_function_judges_the_outputs(sweep, experiment, body, status, words):
    (run,) = sweep(experiment("check: judge.py:check", f"def check(x, out): {body}"))

    assert run.status == status
    assert words is None or words in run.message


def test_a_workload_records_metrics_of_its_own(sweep, experiment, cli):
    sweep(experiment("metrics: judge.py:count", "def count(out): return {'size': out.size}"))

    answer = cli("sql", "SELECT value FROM metrics WHERE name = 'size'", "--format=csv")
    assert float(answer.stdout.split()[1]) == 5001


def test_a_reference_of_the_wrong_shape_is_refused(cli, experiment):
    done = cli(experiment(python="def reference(x): return x[:-1]"))

    assert done.returncode == 2
    assert "copy.yaml: reference" in done.stderr
    assert "shape (5000,), but 'out' has shape (5001,)" in done.stderr
    assert "only a part of an output, use a 'check' function" in done.stderr


def test_a_reference_that_raises_costs_only_its_own_rows(sweep, experiment):
    runs = sweep(experiment(python="def reference(x, n): return x + 0 * (1 // (n - 2))"), "n=2,3")

    assert [run.status for run in runs] == ["crashed", "ok"]


def test_a_changed_check_is_not_answered_from_a_cache(sweep, experiment, device):
    (before,) = sweep(experiment(), f"device={device}")
    (after,) = sweep(experiment(python="def reference(x): return -x"), f"device={device}")

    assert (before.status, after.status) == ("ok", "wrong")
    assert before.job_hash != after.job_hash


def test_an_array_too_large_for_the_device_is_skipped(sweep, experiment, device):
    huge, small = sweep(experiment(), "n=1e12,10", "width=0", f"device={device}")

    assert huge.status == "skipped"
    assert "out of device memory" in huge.message
    assert small.status == "wrong"


def test_a_trusted_variant_serves_as_the_reference(sweep, write, device):
    write("copy.cu", COPY)
    path = write(
        "copy.yaml",
        """
        n: 100
        missing: 0
        arrays:
          x: {dtype: float32, shape: [n]}
          out: {dtype: float32, shape: [n], role: out}
        reference: {variant: basic}
        source: copy.cu
        variants:
          basic:
            launches: [{kernel: copy<float>, grid: 1, block: 64, args: [n - missing, x, out]}]
        """,
    )
    runs = sweep(path, "missing=1,0", f"device={device}")

    assert [run.status for run in runs] == ["wrong", "ok"]


@pytest.mark.parametrize(("written", "told"), [(4096, False), (2048, True)])
def test_wrong_bytes_that_equal_the_poison_are_not_called_unwritten(sweep, write, written, told):
    write(
        "f.py",
        "import numpy as np\n"
        "def reference(): return np.arange(4096).astype('u1')\n"
        f"def run(out): out[:{written}] = reference()[:{written}] + 1\n",
    )
    arrays = "arrays: {out: {dtype: uint8, shape: [4096], role: out}}"
    write("e.yaml", f"{arrays}\nreference: f.py:reference\ncall: f.py:run")

    (run,) = sweep("e.yaml")

    assert run.status == "wrong"
    assert ("may never have been written" in run.message) == told
