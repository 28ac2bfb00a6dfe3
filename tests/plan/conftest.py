from pathlib import Path

import pytest

from runner.plan import Request, plan
from runner.records.errors import RefusedError

SAXPY = """\
n: 1e6
alpha: 2.5
block: 256
arrays:
  x: {dtype: float32, shape: [n], fill: normal}
  y: {dtype: float32, shape: [n], fill: normal, role: inout}
reference: saxpy.py:reference
tolerance: {rtol: 1e-5, atol: 1e-6}
flops: 2 * n
source: saxpy.cu
defines: {BLOCK: block}
require: [block % 32 == 0]
launches:
  - kernel: saxpy
    grid: [ceil(n / block)]
    block: [block]
    args: [n, alpha, x, y]
"""


class Folder:
    """A user's working folder, which starts with the saxpy experiment."""

    def write(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())

    def saxpy(self, old="", new="", more=""):
        assert old in SAXPY
        self.write("saxpy.yaml", SAXPY.replace(old, new) + more)

    def plan(self, *overrides, multirun=True, **flags):
        return plan(Request(overrides, multirun, **flags))

    def jobs(self, *overrides, **flags):
        space = self.plan(*overrides, **flags).space
        return [space.job(point) for point in space.points()]

    def job(self, *overrides, **flags):
        [job] = self.jobs(*overrides, **flags)
        return job

    def refusal(self, *overrides, **flags):
        with pytest.raises(RefusedError) as caught:
            self.plan(*overrides, **flags)
        return str(caught.value)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Folder()
    folder.saxpy()
    folder.write("saxpy.cu", "__global__ void saxpy() {}\n")
    folder.write("saxpy.py", "def reference(x, y, alpha):\n    return alpha * x + y\n")
    return folder
