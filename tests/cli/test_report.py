import json
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

from runner.cli.main import main

pytest.importorskip("vl_convert", reason="needs the extra `report`")

QUICK = ("timing.min_samples=2", "timing.noise=9")


def test_a_report_of_real_runs_is_written_with_its_charts(sweep, folder, device, capsys):
    ceilings = sweep(
        "experiment=ceilings", "n=1003", "steps=70", "block=64", f"device={device}", *QUICK
    )
    assert [run.status for run in ceilings] == ["ok"] * 3
    assert main(["report", "--charts", "my charts", "--format", "json"]) == 0

    paths = [folder / row["path"] for row in json.loads(capsys.readouterr().out)]
    assert set(paths) == {folder / "report.html", *(folder / "my charts").iterdir()}
    (roofline,) = folder.glob("my charts/roofline-*.svg")
    drawing = ElementTree.parse(roofline).getroot()
    assert "Ceilings from runs 1, 2 and 3" in drawing.itertext()
    assert roofline.read_text(encoding="utf-8") in paths[0].read_text(encoding="utf-8")
    with Image.open(roofline.with_suffix(".png")) as image:
        assert image.width == 2 * int(drawing.get("width"))

    store = (folder / "experiments.db").read_bytes()
    for arguments, complaint in [
        (["9"], "has no sweep '9'"),
        (["--output", "experiments.db"], "will not replace it"),
        (["--output", "my charts"], "is a folder"),
        (["--output", "report.html/inside.html"], "report.html is not a folder"),
    ]:
        assert main(["report", *arguments]) == 2
        assert complaint in capsys.readouterr().err
    assert (folder / "experiments.db").read_bytes() == store


def test_without_its_libraries_a_report_names_the_install_command(folder, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    assert main(["report"]) == 2
    assert 'pip install ".[report]"' in capsys.readouterr().err
    assert not list(folder.iterdir())
