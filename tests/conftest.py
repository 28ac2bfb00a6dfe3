import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from runner import api
from runner.devices.choice import gpu_count
from runner.sweep.listener import Listener

ROOT = Path(__file__).parent.parent
HAS_GPU = gpu_count() > 0 and importlib.util.find_spec("pycuda") is not None


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu") and not HAS_GPU:
            item.add_marker(pytest.mark.skip(reason="needs an NVIDIA GPU and PyCUDA"))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def data():
    """The folder of public test data."""
    folder = Path(os.environ.get("RUNNER_TEST_DATA", ROOT.parent / "shared" / "data"))
    folder = ROOT / folder
    if not folder.is_dir():
        pytest.skip(f"no test data in {folder}; set RUNNER_TEST_DATA")
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, in which the store is made."""
    working = tmp_path / "work"
    working.mkdir()
    monkeypatch.chdir(working)
    monkeypatch.delenv("RUNNER_DB", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    return working


@pytest.fixture
def write(folder):
    def write_file(name, text):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write_file


class Remarks(Listener, list):
    def remark(self, text):
        self.append(text)


@pytest.fixture
def remarks():
    """What `sweep` has said."""
    return Remarks()


@pytest.fixture
def sweep(folder, remarks):
    from runner.plan import Request

    def run(*overrides):
        request = Request(overrides=tuple(map(str, overrides)), multirun=True)
        return api.run_sweep(request, None, "test", remarks).results

    return run


@pytest.fixture
def cli(folder):
    def run(*arguments):
        command = [sys.executable, "-m", "runner", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    return run
