import re
import subprocess
import sys
from pathlib import Path

import pytest

from runner.cli.commands import COMMANDS
from runner.cli.main import main
from runner.store import open_store


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: python -m runner {name}")


def test_version_is_a_number(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert re.match(r"runner \d+\.\d+", capsys.readouterr().out)


def test_with_standard_error_closed_an_error_stays_out_of_the_results(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert main(["devcies"]) == 2
    sys.stderr.close()
    assert capsys.readouterr().out == ""


def test_help_and_the_manual_name_every_command(cli):
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    done = cli("--help")
    assert done.returncode == 0
    assert "python -m runner variant=tiled tile=16,32 -m" in done.stdout
    assert all(f"\n  {name} " in done.stdout and f"| `{name}" in manual for name in COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["devcies"], "Did you mean 'devices'?"),
        (["--db", "a.db", "rnus"], "Did you mean 'runs'?"),
        (["--dryrun"], "Did you mean '--dry-run'?"),
        (["runs", "--limt=3"], "Did you mean '--limit'?"),
        (["--format", "xml"], "'xml'"),
        (["show", "x"], "'x' is not a positive whole number"),
        (["show", "9" * 30], "is not a positive whole number"),
        (["sql"], "QUERY"),
        (["sql", "SELECT", "1"], "Quote"),
        (["runs"], "there is no store"),
    ],
)
def test_a_mistake_is_refused_with_advice(arguments, advice, capsys, folder):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, err[:7]) == ("", "error: ")
    assert advice in err
    assert not list(folder.iterdir())


def test_an_experiment_typed_without_its_suffix_is_pointed_out(capsys, folder):
    Path("saxpy.yaml").touch()
    assert main(["saxpy"]) == 2
    assert "python -m runner saxpy.yaml" in capsys.readouterr().err


def test_an_error_prints_no_escape_of_the_user(capsys):
    assert main(["--\x1b[2J"]) == 2
    assert "\x1b" not in capsys.readouterr().err


def test_an_error_prints_no_password(capsys):
    assert main(["runs", "postgresql://me:secret@127.0.0.1/runs"]) == 2
    assert "secret" not in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["--help"], ["sql", "SELECT 1"]])
def test_light_commands_load_neither_hydra_nor_numpy(arguments, tmp_path):
    with open_store(str(tmp_path / "a.db"), create=True) as store:
        command = [sys.executable, "-X", "importtime", "-m", "runner", "--db", store.location]
    done = subprocess.run(
        command + arguments, capture_output=True, text=True, cwd=Path(__file__).parents[2]
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "runner.cli.main" in loaded
    assert not loaded & {"hydra", "numpy", "omegaconf"}
