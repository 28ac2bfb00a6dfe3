from pathlib import Path

import pytest

from runner.cli.main import main

SAXPY = Path(__file__).parents[2] / "examples" / "saxpy" / "saxpy.yaml"


@pytest.mark.parametrize(
    ("override", "status", "words"),
    [
        ("tolerance.rtol=-1", 2, "tolerance: -1 is less than 0"),
        ("arrays.x.fill={file:notes.txt}", 2, "error: arrays.x.fill: notes.txt is not a whole"),
        ('options="-DA=\'b -O3"', 1, "compile_error: options: cannot read"),
    ],
)
def test_a_mistake_that_shows_only_in_a_run_names_its_key(write, capsys, override, status, words):
    write("notes.txt", "no array")
    assert main([str(SAXPY), "n=8", "device=cpu", override]) == status
    assert words in capsys.readouterr().err
