import math

import msgspec
import pytest

from runner.records.schedule import schedule_of
from runner.records.space import Space
from runner.store import open_store


def launch(job):
    return schedule_of(job.recipe.program, job.scope()).actions[0]


@pytest.mark.parametrize(
    ("define", "typed", "text"),
    [
        ("alpha", "alpha=2.0", "2.0"),
        ("alpha", "alpha=2", "2"),
        ("alpha", "alpha=1e6", "1000000"),
        ("alpha", "alpha=range(1.0,1.2,0.5)", "1.0"),
        ("alpha", "alpha=-inf", "(-INFINITY)"),
        ("2 * alpha", "alpha=1.5", "3.0"),
        ("twice", "alpha=2.0", "4.0"),
        ("one", "n=8", "1.0"),
        ("2.0", "n=8", "2.0"),
        ("'${alpha}'", "alpha=2.0", "2.0"),
        ("n / 2", "n=8", "4"),
        ("n * 0.5", "n=8", "4"),
        ("2 * 1e3", "n=8", "2000"),
        ("ceil(alpha)", "alpha=2.0", "2"),
        ("alpha > 1", "alpha=2.0", "1"),
    ],
)
def test_a_number_reaches_the_source_as_it_was_written(here, define, typed, text):
    here.saxpy("BLOCK: block", f"X: {define}", "derived: {twice: 2 * alpha, one: 1.0}\n")
    assert launch(here.job("saxpy.yaml", typed)).build.defines == (("X", text),)


def test_the_spelling_is_part_of_the_job_hash_alone(here):
    def job(number):
        here.saxpy("fill: normal}", f"fill: {{uniform: [0, {number}]}}}}")
        return here.job("saxpy.yaml", f"n={number}", f"alpha={number}", f"tolerance.atol={number}")

    whole, pointed = job("32"), job("32.0")
    assert (whole.problem_hash, whole.config_hash) == (pointed.problem_hash, pointed.config_hash)
    assert whole.job_hash != pointed.job_hash
    assert type(pointed.params["n"]) is type(pointed.scope()["n"]) is int


def test_infinity_and_negative_zero_survive_the_store(here):
    space = here.plan("saxpy.yaml", "alpha=inf,-0.0,nan").space
    space = msgspec.json.decode(msgspec.json.encode(space), type=Space)
    infinite, zero, nan = (launch(space.job(point)).args[1] for point in space.points())
    assert (infinite, math.copysign(1, zero), math.isnan(nan)) == (math.inf, -1, True)


@pytest.mark.parametrize("key", ["arrays", "reference"])
def test_every_parameter_of_the_problem_changes_its_hash(here, key):
    axis = {"arrays": "n=1,2", "reference": "alpha=1,2"}[key]
    assert len({job.problem_hash for job in here.jobs("saxpy.yaml", axis, "block=32,64")}) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("fill: normal}", "fill: {integers: [0, 255]}}"),
        ("fill: normal}", "fill: {uniform: [-1, 1]}}"),
        ("fill: normal}", "fill: normal, role: in}"),
        ("atol: 1e-6", "atol: 0"),
        ("block: [block]", "block: [block]\n    shared_bytes: 0"),
    ],
)
def test_hashes_survive_the_store_where_a_default_was_written(here, make, path, old, new):
    here.saxpy(old, new)
    plan = here.plan("saxpy.yaml")
    with open_store(str(path), create=True) as store:
        stored = store.plan_of(store.begin_sweep(plan, make.provenance))

    first, again = (each.space.job((0,)) for each in (plan, stored))

    for name in ("problem_hash", "config_hash", "job_hash"):
        assert getattr(first, name) == getattr(again, name), name


def test_a_setting_that_is_typed_with_its_default_makes_no_other_job(here):
    assert here.job("saxpy.yaml", "timing.seconds=0.5").job_hash == here.job("saxpy.yaml").job_hash


@pytest.mark.parametrize(
    ("array", "released"),
    [
        ("dtype: bool", "a1d00294350a5d35e73ad34fde3332b0"),
        ("dtype: int32", "c1956dfe61b76c237f6d9a50ed23690d"),
        ("dtype: int32, fill: {integers: [0, 9]}", "fa3cc086f45808555b19050e70d89b8f"),
        ("dtype: float32, fill: uniform", "ad32693856124430a4626699700db7b1"),
        ("dtype: float32, fill: {uniform: [0, 1]}", "93d6d800f64df890af3dea7c2dbbb7ef"),
    ],
)
def test_fills_have_the_problem_hashes_of_the_first_release(here, array, released):
    here.saxpy("dtype: float32, shape: [n], fill: normal}", f"shape: [n], {array}}}")
    assert here.job("saxpy.yaml").problem_hash == released
