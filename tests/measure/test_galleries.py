"""No wrong kernel or call has a time, and no right one is refused.

RUNNER_GALLERY_REPEATS=20 runs both galleries on so many seeds.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

GALLERY = Path(__file__).parent / "gallery"
REPEATS = int(os.environ.get("RUNNER_GALLERY_REPEATS", "1"))

REPEATED = "right on the first launch, but not when repeated"
UNSEEN = "right on its own inputs, but not on new ones"
REMEMBERS = "it remembers results: a new input takes"
MESSAGES = {
    "no_tail_guard": r"12 elements were written past the end of 'out' \(first at out\[500\]\)",
    "before_start": r"1 element was written before the start of 'out' .*out\[-1\]",
    "last_unwritten": r"1 element was never written .*out\[499\]",
    "never_zeroed": "needs 'zero: out' first",
    "largest_without_a_start": "with no starting value",
    "largest_under_a_check": "with no starting value",
    "caps_past_an_earlier_output": "12 elements were written past the end of 'out'",
    "stores_a_range_past_the_end": "written past the end of 'out'",
    "compacts_past_the_end": f"{REPEATED}.*a read outside an array",
    "zeroed_but_nan": "or outside an array$",
    "clamps_past_the_end": r"12 elements were written past the end of 'out' .*out\[500\]",
    "largest_past_the_end": "a read outside an array",
    "overruns_a_chunk": r"out\[250\]\). In an array that is cut, indices count from the chunk's",
    "makes_nan": r"out\[7\] is nan, expected",
    "makes_infinity": r"out\[7\] is inf, expected",
    "changes_input": r"changed in the read-only input 'x' \(first at x\[5\]\)",
    "slightly_off": r"out\[0\] is .*, expected .* differ by more than rtol=0.0001, atol=[^ ]*"
    r"( The largest error is [^ ]*)?$",
    "poison_for_nan": "its NaNs come from memory that it never wrote",
    "unwritten_under_a_check": r"never written. error_is_small\(\) lets that pass",
    "through_an_int": rf"{UNSEEN} \(inputs=normal seed=\d+\)",
    "never_clears_its_flags": f"{UNSEEN}.*held what the launch before had left",
    "keeps_first_result": rf"{UNSEEN} \(seed=\d+\).*from an earlier launch",
    "never_resets_its_maximum": "not when its inputs keep changing",
    "keeps_a_norm": r"not on 4 more \(seed=\d+, with x halved\)",
    "lags_by_one_norm": "not when its inputs keep changing",
    "right_once": f"{REPEATED}(?!.*starting value)",
    "slips_once": rf"{REPEATED}: out\[77\]",
    "remembers_last_input": REMEMBERS,
    "remembers_from_an_earlier_job": REMEMBERS,
    "remembers_first_input": "or more when they follow others",
    "returns_another_type": "returned float64",
}


@pytest.fixture
def gallery(sweep, folder, device):
    def run(name):
        shutil.copytree(GALLERY, folder, dirs_exist_ok=True)
        experiment = yaml.safe_load((GALLERY / name).read_text())
        _share_one_compilation(experiment)
        (folder / name).write_text(yaml.safe_dump(experiment, sort_keys=False))
        seeds = [f"seed=range({REPEATS})"]
        if "repeat" in experiment:  # tells a call that its job is a new one
            seeds += [f"repeat=range({REPEATS})", "paired=[seed,repeat]"]
        runs = sweep(name, *seeds, f"device={device}", "timing.seconds=0.01")
        assert len(runs) == REPEATS * len(experiment["variants"])
        lacking = "has no streams|needs the Python package 'cupy'"
        return [run for run in runs if not re.search(lacking, run.message or "")]

    return run


def _share_one_compilation(experiment):
    """Variants that launch the same kernels share a binary, and an empty grid launches nothing."""
    variants = [each for each in experiment["variants"].values() if "call" not in each]
    steps = [step for each in variants for step in each.get("launches", [each])]
    kernels = sorted({step["kernel"] for step in steps if "kernel" in step})
    for variant in variants:
        variant["launches"] = variant.get("launches", experiment["launches"]) + [
            {"kernel": kernel, "grid": 0, "block": 1, "args": [0, None, None, None]}
            for kernel in kernels
        ]


def _other_than(status, runs):
    return "\n".join(f"{r.variant} is {r.status}: {r.message}" for r in runs if r.status != status)


def test_no_wrong_kernel_or_call_has_a_time(gallery):
    runs = gallery("wrong.yaml")

    assert not _other_than("wrong", runs), _other_than("wrong", runs)
    assert {run.median_ms for run in runs} == {None}
    for run in runs:
        assert re.search(MESSAGES.get(run.variant, ""), run.message), (run.variant, run.message)


def test_no_right_kernel_or_call_is_refused(gallery):
    runs = gallery("right.yaml")

    assert not _other_than("ok", runs), _other_than("ok", runs)
    assert all(run.median_ms for run in runs)
