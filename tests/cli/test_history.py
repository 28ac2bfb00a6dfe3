import json
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

from runner import api
from runner.cli.main import main
from runner.plan import Request
from runner.store import open_store
from runner.sweeping.listener import Listener

EXPERIMENT = """
    value: 1
    device: cpu
    timing: {min_samples: 1, noise: 9}
    arrays:
      x: {dtype: int32, shape: [32], fill: {file: x.npy}}
      out: {dtype: int32, shape: [32], role: out}
    reference: add.py:reference
    source: add.cu
    launches: [{kernel: add, grid: 1, block: 32, args: [value, x, out]}]
"""
SOURCE = "__global__ void add(int v, int* x, int* out) { out[threadIdx.x] = x[threadIdx.x] + v; }"


@pytest.fixture(autouse=True)
def experiment(write):
    write("add.yaml", EXPERIMENT)
    write("add.cu", SOURCE)
    write("add.py", "def reference(x, value): return x + value")
    np.save("x.npy", np.arange(32, dtype=np.int32))


@pytest.fixture
def run(capsys):
    """The exit status, the rows and the remarks of a command."""

    def command(*arguments):
        status = main([*arguments, "--format", "json"])
        out, err = capsys.readouterr()
        return status, json.loads(out or "[]"), err

    return command


def sql(text):
    with closing(sqlite3.connect("experiments.db")) as store, store:
        return store.execute(text).fetchall()


def interrupted(*overrides):
    class Impatient(Listener):
        def finished(self, result):
            raise KeyboardInterrupt

    summary = api.run_sweep(Request(("add.yaml", *overrides), True), None, "test", Impatient())
    assert summary.interrupted
    return summary.results


def test_a_replay_needs_no_source_file_and_says_what_differs(sweep, run, folder):
    sweep("add.yaml", "value=1,2", "name=first", "save=kept")
    for name in ("add.yaml", "add.cu", "add.py"):
        (folder / name).unlink()
    sql("UPDATE stored_sweeps SET host = 'elsewhere'")

    status, rows, remarks = run("replay", "first")

    assert status == 0
    assert [(r["run_id_before"], r["run_id_after"], r["output"]) for r in rows] == [
        (1, 3, "identical"),
        (2, 4, "identical"),
    ]
    assert "host elsewhere →" in remarks
    assert sql("SELECT name FROM sweeps ORDER BY sweep_id") == [("first",), (None,)]
    assert sorted(path.name for path in (folder / "kept").iterdir()) == ["1", "2"]


def test_a_replay_that_compares_nothing_says_so_and_fails(sweep, capsys):
    sweep("add.yaml")
    sql("UPDATE stored_sweeps SET space = json_set(space, '$.branches[0].recipe.workload', 'b')")

    assert main(["replay", "last"]) == 1
    assert "Sweep 2 against sweep 1: no run has a partner" in capsys.readouterr().out


def test_data_that_changed_or_is_gone_is_named_and_moved_data_is_found(sweep, run, folder):
    sweep("add.yaml")
    content = (folder / "x.npy").read_bytes()
    np.save("x.npy", np.zeros(32, dtype=np.int32))
    status, _, remarks = run("replay", "last")
    assert status == 2
    assert f"{folder}/x.npy has changed" in remarks
    (folder / "x.npy").unlink()
    assert f"{folder}/x.npy is gone" in run("replay", "last")[2]
    assert sql("SELECT COUNT(*) FROM sweeps") == [(1,)]

    (folder / "x.npy").write_bytes(content)
    folder.rename(folder.with_name("moved"))
    assert run("replay", "last")[1][0]["output"] == "identical"


def test_an_imported_sweep_runs_only_when_trusted(run):
    interrupted()
    sql("UPDATE stored_sweeps SET imported = 1")
    for command in ("replay", "resume"):
        status, _, remarks = run(command, "1")
        assert (status, "--trust" in remarks) == (2, True)
    assert sql("SELECT COUNT(*) FROM results") == [(1,)]
    assert run("replay", "1", "--trust")[0] == 0


def test_an_imported_sweep_keeps_to_this_machine_and_saves_nothing(run, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    kept = len(interrupted("value=range(60)", "save=theirs"))
    sql("""UPDATE stored_sweeps SET imported = 1, space = json_set(space, '$.options.gpus',
        json('[63]'), '$.options.cluster', json('{"type": "scheduler", "address": "none"}'))""")
    (folder / "add.cu").unlink()
    saved = list((folder / "theirs").iterdir())

    assert len(run("--trust", "replay", "1")[1]) == kept
    status, rows, remarks = run("resume", "1", "--trust")

    assert (status, len(rows)) == (0, 60)
    assert "without its save=, gpus= and cluster=" in remarks
    assert list((folder / "theirs").iterdir()) == saved
    with open_store(None, create=False) as store:
        assert store.code_locations([kept + 1]) == {}


@pytest.mark.parametrize("how", [[], ["search=random", "budget=60"]], ids=["grid", "search"])
def test_resume_runs_what_is_missing_and_only_one_process_may(run, folder, how):
    before = interrupted("value=range(60)", *how)
    assert 0 < len(before) < 60
    (folder / "add.cu").write_text("no longer CUDA")
    with open_store(None, create=False) as store, store.claim(1):
        status, _, remarks = run("resume", "last")
        assert (status, "running in another process" in remarks) == (2, True)

    status, rows, _ = run("resume", "last")

    assert status == 0
    assert sorted(row["params"]["value"] for row in rows) == list(range(60))
    assert "nothing is missing" in run("resume", "last")[2]
    assert sql("SELECT COUNT(*), MAX(sweep_id) FROM results") == [(60, 1)]
    assert [path.name for path in folder.glob("experiments*")] == ["experiments.db"]


def test_a_sweep_that_began_on_a_gpu_does_not_go_on_without_one(run, monkeypatch):
    monkeypatch.setattr("runner.sweeping.stored_plans.gpu_count", lambda: 0)
    interrupted("value=range(60)")
    sql("UPDATE stored_devices SET device = 'cuda'")
    sql("UPDATE stored_rankings SET device_name = 'H200'")
    status, _, remarks = run("resume", "last")
    assert (status, "began on H200" in remarks) == (2, True)


def test_reuse_takes_only_identical_jobs_on_this_device(sweep, run, write, remarks):
    def reusing(*overrides):
        return [each.run_id for each in sweep("add.yaml", "reuse=true", *overrides)]

    assert reusing("value=1,2") == [1, 2]
    assert reusing("value=2,3") == [2, 3]
    assert "reused the earlier runs of 1 job" in remarks
    assert reusing("value=1,2,3", "search=random", "budget=3") == [1, 2, 3]
    assert [row["run_id"] for row in run("runs", "--sweep", "2")[1]] == [2, 3]
    sql("UPDATE stored_devices SET name = 'another', hash = 'another'")
    assert reusing() == [4]
    write("add.py", "def reference(x, value): return value + x")
    assert reusing() == [5]


def test_a_grid_reuses_the_runs_of_a_search_that_were_not_cut_short(sweep):
    sweep("add.yaml", "value=1,2", "timing.min_samples=4", "search=random", "budget=2")
    sql("UPDATE stored_runs SET samples = 3 WHERE run_id = 1")
    again = sweep("add.yaml", "value=1,2", "timing.min_samples=4", "reuse=true")
    assert [each.run_id for each in again] == [2, 3]


def test_cases_of_the_same_bytes_each_reuse_their_own_run(sweep, run, folder):
    for case in "ab":
        (folder / "cases" / case).mkdir(parents=True)
        np.save(f"cases/{case}/x.npy", np.ones(32, dtype=np.int32))
    first = sweep("add.yaml", "data=cases")

    assert sweep("add.yaml", "data=cases", "reuse=true") == first
    assert "not measured again: runs 1 and 2" in run("compare", "1", "2")[2]


def test_best_flags_a_source_that_changed_but_not_its_line_endings(sweep, run, folder):
    (folder / "add.cu").write_text(SOURCE + "\n")
    sweep("add.yaml")
    (folder / "add.cu").write_bytes(f"{SOURCE}\r\n".encode())
    assert run("best")[1][0]["source_changed"] is False

    (folder / "add.cu").write_text(SOURCE + "// edited")
    _, (row,), remarks = run("best", "value=1", "--header", "tuned.h")
    assert row["source_changed"] is True
    assert f"{folder}/add.cu has changed" in remarks
    assert "#define ADD_VALUE 1\n" in (folder / "tuned.h").read_text()
    assert run("best", "value=7", "--header", "none.h")[0] == 2
    assert not (folder / "none.h").exists()
    assert run("best", "--header", "add.cu")[0] == 2
    assert (folder / "add.cu").read_text().startswith(SOURCE)
    assert run("best", "--header", "~old.h")[0] == 0


def test_a_header_spells_a_number_as_the_source_got_it(sweep, run, folder):
    sweep("add.yaml", "value=1.0")
    run("best", "value=1", "--header", "tuned.h")
    assert "#define ADD_VALUE 1.0\n" in (folder / "tuned.h").read_text()
