import pytest

from runner.records.run import HOST_TIME

CALLS = """
    def reference(x):
        return 2 * x

    def numpy_returns(x):
        return 2 * x

    def numpy_in_place(x, out):
        out[:] = 2 * x

    def numpy_wrong_type(x):
        return 2 * x.astype("float64")

    def cupy_returns(x):
        import cupy
        return 2 * cupy.asarray(x)

    def cupy_in_place(x, out):
        import cupy
        cupy.multiply(cupy.asarray(x), 2, out=cupy.asarray(out))

    def torch_strided(x):
        import torch
        return (2 * torch.as_tensor(x, device="cuda")).t().contiguous().t()

    def torch_waits(x):
        import torch
        tensor = torch.as_tensor(x, device="cuda")
        return tensor * (2 + 0 * tensor[0, 0].item())

    streams = []

    def side_stream(x, waits, joins):
        import torch
        streams[:] = streams or [torch.cuda.Stream()]
        side, ours = streams[0], torch.cuda.current_stream()
        if waits:
            side.wait_stream(ours)
        with torch.cuda.stream(side):
            if waits:
                torch.cuda._sleep(1_000_000)
            result = 2 * torch.as_tensor(x, device="cuda")
        if joins:
            ours.wait_stream(side)
        return result
"""


@pytest.fixture
def calls(write):
    write("calls.py", CALLS)
    return write(
        "calls.yaml",
        """
        n: 300
        function: numpy_returns
        waits: false
        joins: false
        arrays:
          x: {dtype: float32, shape: [n, 70]}
          out: {dtype: float32, shape: [n, 70], role: out}
        reference: calls.py:reference
        call: calls.py:${function}
        split: n
        """,
    )


def test_a_call_returns_its_output_or_writes_it(sweep, calls):
    runs = sweep(calls, "function=numpy_returns,numpy_in_place", "streams=null,2", "device=cpu")

    assert [run.status for run in runs] == ["ok"] * 4


def test_a_returned_array_of_another_type_is_wrong(sweep, calls):
    (run,) = sweep(calls, "function=numpy_wrong_type", "device=cpu")

    assert run.status == "wrong"
    assert "returned float64" in run.message


@pytest.mark.gpu
def test_libraries_work_on_our_arrays_and_streams(sweep, calls):
    functions = "function=cupy_returns,cupy_in_place,torch_strided,torch_waits"
    runs = sweep(calls, functions, "streams=null,2", "device=cuda")

    if any(run.status == "skipped" for run in runs):
        pytest.skip("needs CuPy and PyTorch")
    for run in runs:
        waits = run.params["function"] == "torch_waits"
        assert (run.status, run.message) == ("ok", HOST_TIME if waits else None), run.params
    assert len(runs) == 8
    assert len({run.digest for run in runs}) == 1


@pytest.mark.gpu
def test_work_left_on_another_stream_gets_no_time(sweep, calls):
    pairs = ("waits=false,true,true", "joins=false,false,true", "paired=[waits,joins]")
    runs = sweep(calls, "function=side_stream", *pairs, "streams=null,1", "device=cuda")

    if any(run.status == "skipped" for run in runs):
        pytest.skip("needs PyTorch")
    for run in runs:
        assert run.status == ("ok" if run.params["joins"] else "wrong"), run.params
        assert run.params["joins"] or run.streams or "stream" in run.message


@pytest.mark.parametrize(
    "body",
    [
        "return dict(u=1.5 * u - old.T, old=u)",
        "old[:] = 1.5 * u - old.T; return dict(u=old, old=u)",
        "old[:] = 1.5 * u.T - old; return dict(old=u, u=old.T)",
    ],
    ids=["shifts", "swaps", "swaps_and_transposes"],
)
def test_a_call_may_return_one_of_its_arrays_as_another(write, sweep, device, body):
    if device == "cuda":
        pytest.importorskip("torch")
    kind = "'torch.Tensor'" if device == "cuda" else "object"
    write(
        "step.py",
        f"""
        def reference(u, old): return dict(u=1.5 * u - old.T, old=u.copy())
        def run(u: {kind}, old: {kind}): {body}
        """,
    )
    experiment = write(
        "step.yaml",
        """
        arrays:
          u: {dtype: float32, shape: [40, 40], role: inout}
          old: {dtype: float32, shape: [40, 40], role: inout}
        reference: step.py:reference
        call: step.py:run
        """,
    )

    (run,) = sweep(experiment, f"device={device}")

    assert run.status == "ok", run.message


def test_only_an_integer_that_holds_the_poison_gets_the_advice_to_zero(write, sweep):
    write(
        "f.py",
        """
        def reference(x): return x
        def adds(x, y): y += x
        def rounds(x, y): y[:] = x + 1
        """,
    )
    experiment = write(
        "e.yaml",
        """
        arrays:
          x: {dtype: int64, shape: [10], fill: {integers: [1, 9]}}
          y: {dtype: int64, shape: [10], role: out}
        reference: f.py:reference
        variants: {adds: {call: "f.py:adds"}, rounds: {call: "f.py:rounds"}}
        """,
    )

    runs = sweep(experiment, "device=cpu")

    assert [(r.status, "'zero: y'" in r.message) for r in runs] == [
        ("wrong", True),
        ("wrong", False),
    ]


def test_a_call_that_keeps_the_array_it_returns_is_told_so(doubling, sweep):
    keeps = """
        kept = {}
        def padded(x):
            result = kept.setdefault("result", 2 * x)
            result[1:] = 2 * x[1:]
            return result
        """

    (run,) = sweep(doubling(keeps, "variants: {keeps: {call: 'f.py:padded'}}"), "device=cpu")

    assert run.status == "wrong"
    assert "an array that it returned, that is poisoned" in run.message


def test_a_scratch_copy_of_an_input_may_be_spoiled(doubling, sweep, metric):
    spoils = """
        def copy(x): return x
        def spoil(work, y):
            work *= 2
            y[:] = work
        """
    variant = """
        variants:
          in_place:
            arrays: {work: {dtype: float32, shape: [n], role: scratch, fill: "f.py:copy"}}
            call: f.py:spoil
        """

    (run,) = sweep(doubling(spoils, variant))

    assert (run.status, metric(run, "check.fresh_inputs")) == ("ok", 1), run.message


@pytest.mark.parametrize(
    ("dtype", "returned", "status"),
    [
        ("float32", "x.max().item()", "ok"),
        ("int8", "x.max().item()", "ok"),
        ("int8", "float(x.max())", "ok"),
        ("bool", "int(x.max())", "ok"),
        ("int8", "float('nan')", "wrong"),
        ("int8", "x.max().item() + 256", "wrong"),
        ("int8", "x.max().item() + 0.5", "wrong"),
        ("float32", "x.astype('float64').max()", "wrong"),
    ],
)
def test_a_python_number_takes_the_outputs_type_if_it_fits(write, sweep, dtype, returned, status):
    write("f.py", f"def reference(x): return x.max()\ndef run(x): return {returned}")
    arrays = f"x: {{dtype: {dtype}, shape: [3]}}, y: {{dtype: {dtype}, shape: [1], role: out}}"
    write("e.yaml", f"arrays: {{{arrays}}}\nreference: f.py:reference\ncall: f.py:run")

    (run,) = sweep("e.yaml", "device=cpu")

    assert run.status == status, run.message


def test_the_first_job_does_not_pay_page_faults_for_its_temporaries(sweep, doubling):
    counts_faults = """
        import resource
        def faults(): return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        launches = []
        def run(x):
            before = faults()
            temporaries = [np.ones(1 << 17) for _ in range(8)]  # 2,048 pages
            launches.append(faults() - before)
            assert len(launches) != 5 or min(launches) < 100, launches
            return 2 * x * temporaries[0][0].astype(x.dtype)
        """

    (run,) = sweep(doubling(counts_faults))

    assert run.status == "ok", run.message


def test_a_function_from_a_factory_is_refused_with_the_remedy(cli, doubling):
    done = cli(doubling("made = (lambda factor: lambda x: factor * x)(2)"), "call=f.py:made")

    assert done.returncode == 2
    assert "call it from a def" in done.stderr
