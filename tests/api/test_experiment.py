import functools
import threading

import numpy as np
import pytest
from omegaconf import OmegaConf

import runner
from runner.devices.cuda.turns import announce

FACTOR = 2


def scaled(x, factor):
    return factor * x


def by_a_global(x):
    return scaled(x, FACTOR)


def test_a_mapping_gives_axes_and_values(twice):
    axes = {"block": np.array([16, 32]), "n": range(8, 10), "timing": {"cache": "warm"}}

    results = runner.sweep(axes | {"name": "a b, 'é'=\\"}, experiment=twice())

    assert {(run.params["n"], run.params["block"]) for run in results} == {
        (n, block) for n in (8, 9) for block in (16, 32)
    }
    assert {(run.workload, run.status, run.cache) for run in results} == {("twice", "ok", "warm")}


@pytest.mark.parametrize("reference", [by_a_global, functools.partial(scaled, factor=2)])
def test_small_arrays_and_functions_are_stored_and_replay(twice, cli, reference):
    x = np.arange(128, dtype=np.float32)[::2]

    (run,) = runner.sweep(experiment=twice(arrays={"x": x}, reference=reference))

    assert (run.status, float(run.checksum)) == ("ok", 2 * x.sum())
    assert cli("replay", "last").returncode == 0


def test_a_changed_closure_is_not_reused(twice):
    def status(factor):
        experiment = twice(reference=lambda x: factor * x)
        (run,) = runner.sweep({"reuse": True}, experiment=experiment)
        return run.run_id, run.status

    assert [status(2), status(2), status(3)] == [(1, "ok"), (1, "ok"), (2, "wrong")]


def test_large_arrays_are_only_hashed_and_replay_says_so(twice, cli, folder):
    x = np.random.default_rng(0).random(600_000, np.float32)
    answer = 2 * x

    (run,) = runner.sweep(experiment=twice(n=x.size, arrays={"x": x}, reference=lambda: answer))

    assert run.status == "ok"
    assert (folder / "experiments.db").stat().st_size < x.nbytes / 4
    replayed = cli("replay", "last")
    assert replayed.returncode == 2
    assert "x.npy was given from Python, and was too large to store" in replayed.stderr
    assert replayed.stderr.count("too large") == 2


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e5m2"])
def test_tensors_of_narrow_types_are_inputs(twice, device, dtype):
    torch = pytest.importorskip("torch")
    if device == "cuda":
        announce(0)  # or later tests' runs would find this process's context, and say so
    x = torch.arange(-4, 4).to(device, getattr(torch, dtype))

    def widen(x: torch.Tensor):
        return 2 * x.float()

    experiment = twice(n=8, arrays={"x": x}, reference=widen, call=widen, launches=None)
    (run,) = runner.sweep({"device": device}, experiment=experiment)

    assert (run.status, run.checksum) == ("ok", "-8"), run.message


def test_a_hydra_config_gives_the_keys(twice):
    keys = twice().keys
    reference = keys.pop("reference")
    cfg = OmegaConf.create(keys | {"warps": 2, "block": "${warps}", "name": "mine"})

    (run,) = runner.sweep(experiment=runner.Experiment("app", **cfg, reference=reference))

    assert (run.workload, run.status, run.params["block"]) == ("app", "ok", 2)


def test_an_error_in_a_function_names_its_key(twice):
    (run,) = runner.sweep(experiment=twice(reference=lambda x: x.size / 0))
    assert run.message.startswith("twice: reference: <lambda>() raised ZeroDivisionError")


@pytest.mark.parametrize(
    ("changes", "overrides", "message"),
    [
        ({"reference": lambda z: z}, {}, r"twice: reference: <lambda>\(\) asks for 'z'"),
        ({"reference": np.exp}, {}, "passed by name"),
        ({"reference": lambda x, lock=threading.Lock(): x}, {}, "cannot be sent"),  # noqa: B008
        ({"block": np.ones(3)}, {}, "twice: block: .*ndarray"),
        ({"arrays": {"x": np.array(["a"])}}, {}, "arrays.x.dtype: unknown dtype"),
        ({}, {"block": []}, "block: an axis needs at least one value"),
        ({}, {"reference": [scaled]}, "cannot sweep over a function"),
    ],
)
def test_a_mistake_is_refused_by_name(twice, changes, overrides, message):
    with pytest.raises(runner.RefusedError, match=message):
        runner.sweep(overrides, experiment=twice(**changes))


def test_a_notebook_shows_a_table_in_which_text_stays_text(result):
    page = runner.Results([result("<b>", 1.5), result("a&b", 2.5)])._repr_html_()

    assert page.count("<tr>") == 3
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
