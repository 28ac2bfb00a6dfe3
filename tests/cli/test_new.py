import json
from pathlib import Path

import pytest

from runner.cli.main import main


def statuses(done):
    return [run["status"] for run in json.loads(done.stdout)]


def test_a_new_experiment_runs_at_once(cli):
    assert cli("new", "my folder/my-axpy").stdout.count("my folder/my-axpy.") == 3
    done = cli("my folder/my-axpy.yaml", "n=1001", "--format=json")
    assert (done.returncode, statuses(done)) == (0, ["ok"])


def test_a_new_variant_compiles_and_lacks_only_its_body(cli):
    assert cli("new", "mine", "--workload", "conv2d").stdout == "mine.yaml\nmine.cu\n"
    assert statuses(cli("mine.yaml", "preset=small", "--format=json")) == ["wrong"]


def test_nothing_is_written_if_one_file_exists(folder, capsys):
    Path("axpy.cu").write_text("mine")
    assert main(["new", "axpy"]) == 2
    assert "axpy.cu" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"axpy.cu": "mine"}


@pytest.mark.parametrize("name", ["copy", "numpy", "runner"])
def test_the_reference_never_hides_a_python_module(folder, name):
    assert main(["new", name]) == 0
    assert [path.name for path in folder.glob("*.py")] == [f"{name}_reference.py"]


@pytest.mark.parametrize("name", ["", "..", "2d", "a: b", "a\nb"])
def test_a_name_that_no_kernel_can_have_is_refused(folder, name):
    assert main(["new", name]) == 2
    assert not list(folder.iterdir())


def test_a_new_variant_takes_no_parameter_that_only_sets_a_tolerance(folder):
    assert main(["new", "mine", "--workload", "matmul"]) == 0
    assert "args: [a, b, out, m, n, k]\n" in Path("mine.yaml").read_text()
