import csv
import io
import json
import os
import signal
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from runner.cli.main import main
from runner.cli.sweep import conclude
from runner.records.result import Result, Summary

ROOT = Path(__file__).parents[2]
EXPERIMENT = """
n: 100
block: 32
factor: 2
arrays:
  x: {dtype: int32, shape: [n], fill: ones}
  out: {dtype: int32, shape: [n], role: out}
reference: twice.py:reference
timing: {seconds: 0.01}
source: twice.cu
launches:
  - {kernel: twice, grid: [ceil(n / block)], block: [block], args: [n, factor, x, out]}
"""
KERNEL = """
__global__ void twice(int n, int factor, const int* x, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = -factor * x[i];
}
"""


class User:
    """Runs commands in one folder, whose store the tests of this file share."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments):
        environment = os.environ | {"PYTHONPATH": str(ROOT), "RUNNER_DB": "experiments.db"}
        return subprocess.Popen(
            [sys.executable, "-m", "runner", *arguments],
            cwd=self.folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job, as these tests may be, is born deaf to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        with chdir(self.folder), redirect_stdout(out), redirect_stderr(err):
            status = main(arguments)
        return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--format", "json").stdout)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    (folder / "twice.yaml").write_text(EXPERIMENT)
    (folder / "twice.cu").write_text(KERNEL)
    (folder / "twice.py").write_text("def reference(x):\n    return -2 * x\n")
    return User(folder)


@pytest.fixture(scope="module")
def mixed(user):
    """Runs 1 to 6: for each block a right factor and a wrong one, the last block too large."""
    process = user.start("twice.yaml", "block=32,64,2048", "-m", "factor=2,3", "--db", "mixed.db")
    out, err = process.communicate(timeout=120)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def test_a_sweep_prints_its_table_on_stdout_and_its_failures_on_stderr(mixed):
    lines = mixed.stdout.splitlines()
    assert mixed.returncode == 1
    assert lines[0].split()[:5] == ["run", "block", "factor", "status", "checksum"]
    assert [line.split()[3] for line in lines[2:8]] == ["ok", "wrong"] * 2 + ["skipped"] * 2
    assert lines[-1].startswith("Winner: run ")
    assert "run 2 wrong: " in mixed.stderr
    assert "run 4 wrong: the same as run 2" in mixed.stderr
    assert "\x1b" not in mixed.stdout + mixed.stderr


def test_a_dry_run_lists_the_jobs_and_makes_no_store(user):
    done = user.run("--dry-run", "twice.yaml", "block=32,64", "-m", "--db=dry.db", "--format=csv")
    jobs = list(csv.DictReader(done.stdout.splitlines()))
    assert [json.loads(job["params"])["block"] for job in jobs] == [32, 64]
    assert "2 jobs" in done.stderr
    assert not (user.folder / "dry.db").exists()


def test_cfg_prints_the_configuration(user):
    assert "block: 64" in user.run("twice.yaml", "--cfg", "job", "block=64").stdout


def test_a_misspelt_parameter_is_refused_without_a_traceback(user):
    done = user.run("twice.yaml", "blok=64")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")
    assert "'block'" in done.stderr


@pytest.mark.parametrize(
    ("statuses", "exit_status"),
    [("ok skipped", 0), ("unchecked", 0), ("skipped skipped", 1), ("ok timeout", 1), ("", 1)],
)
def test_the_exit_status_follows_the_runs(statuses, exit_status):
    blank = dict.fromkeys(Result.__struct_fields__)
    results = [Result(**blank | {"status": status}) for status in statuses.split()]
    assert conclude(Summary(sweep_id=1, results=results), "json") == exit_status


def test_ctrl_c_prints_the_finished_runs_with_every_column_of_the_view(user):
    process = user.start("twice.yaml", "factor=range(3,3000)", "-m", "--format=json")
    next(line for line in process.stderr if " wrong: " in line)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    [stored] = user.json("sql", "SELECT * FROM results LIMIT 1", "--db=experiments.db")
    assert list(json.loads(out)[0]) == [*stored, "speedup"]
    assert "Traceback" not in err


def test_a_closed_pipe_ends_an_endless_answer_quietly(user, mixed):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    with user.start("sql", endless, "--format=csv", "--db=mixed.db") as process:
        assert process.stdout.readline() == "i\n"
        process.stdout.close()
        assert (process.wait(timeout=60), process.stderr.read()) == (141, "")


def test_runs_filters_the_history(user, mixed):
    wrong = user.json("--db", "mixed.db", "runs", "--status", "wrong", "--sweep", "last")
    assert [run["run_id"] for run in wrong] == [2, 4]
    lines = user.run("runs", "--db=mixed.db", "--limit=3").stdout.splitlines()
    assert [line.split()[0] for line in lines[2:5]] == ["4", "5", "6"]


def test_show_has_the_message_the_samples_and_the_source(user, mixed):
    [right] = user.json("show", "1", "--db=mixed.db")
    assert len(right["samples_ms"]) == right["samples"] > 0
    assert KERNEL in [source["text"] for source in right["sources"]]
    text = user.run("show", "2", "--db=mixed.db").stdout
    assert mixed.stderr.partition("run 2 wrong: ")[2].splitlines()[0] in text
    assert "python -m runner twice.yaml block=32,64,2048 -m" in text


def test_best_gives_the_winner_of_the_sweep_with_its_parameters(user, mixed):
    winner = mixed.stdout.splitlines()[-1].split()[2].rstrip(",")
    row = user.run("best", "--db=mixed.db").stdout.splitlines()[3].split()
    assert row[0] == winner
    assert {"n=100", "factor=2"} <= set(row)


def test_sql_prints_a_table_and_cannot_write(user, mixed):
    assert user.run("sql", "DROP VIEW results", "--db=mixed.db").returncode == 2
    done = user.run("sql", "SELECT count(*) AS runs, NULL AS none FROM results", "--db=mixed.db")
    assert done.stdout == "runs  none\n----  ----\n   6\n"


def test_a_key_that_the_default_variant_lacks_can_be_swept_with_m_anywhere(cli):
    done = cli("tile_rows=2,4", "-m", "variant=basic,tuned", "--dry-run", "--format=json")

    jobs = [(job["variant"], job["params"].get("tile_rows")) for job in json.loads(done.stdout)]
    assert jobs == [("basic", None), ("tuned", 2), ("tuned", 4)]


def test_a_file_whose_name_is_not_utf8_is_refused(cli, write):
    write("caf\udce9.cu", "__global__ void conv2d_basic() {}")

    done = cli("variant=basic", "source=caf\udce9.cu", "--dry-run")

    assert done.returncode == 2
    assert "the name 'caf\\udce9.cu' is not UTF-8" in done.stderr
