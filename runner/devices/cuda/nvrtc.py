"""NVIDIA's run-time compiler, which needs no toolkit. It runs in a process that can be ended."""

import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from runner.devices.cuda import nvrtc_headers
from runner.devices.cuda.compilation import UNIT, Output, Request
from runner.devices.source.reading import read_program
from runner.devices.toolchain import run_tool
from runner.records.errors import SkippedError, TimedOutError

_CHILD = (sys.executable, "-P", str(Path(__file__).with_name("nvrtc_child.py")))
_OPTIONS = (
    "--ptxas-options=-v",
    "--no-cache",  # a hit in NVRTC's own cache would not report registers
    "--device-as-default-execution-space",  # for constexpr functions without a qualifier
    "--device-int128",
)
_TAKES_VALUE = re.compile(
    r"--?(Xptxas|ptxas-options|Xcompiler|compiler-options|ccbin|std|maxrregcount|fmad|ftz"
    r"|prec-div|prec-sqrt|diag-suppress|include|[DIU])"
)
_HOST_ONLY = re.compile(
    r"--?(O\d$|g$|m64$|[lL](?!ineinfo)|Xcompiler|compiler-options|ccbin|expt-|extended-lambda)"
)


@dataclass(frozen=True)
class Nvrtc:
    version: str
    include_dirs: tuple[str, ...]

    def run(self, request: Request) -> Output:
        folder = request.folder
        first = nvrtc_headers.lay_out(
            folder, read_program(request.unit, request.files).outside_headers()
        )
        (folder / f"{UNIT}.cu").write_text(first + request.text, encoding="utf-8")
        options = (f"-arch={request.target}", *_OPTIONS, *_translated(request.options))
        includes = (f"-I{each}" for each in (nvrtc_headers.FOLDER, *self.include_dirs))
        status, log = _run_child((UNIT, *options, *includes), folder, request.timeout_s)
        return Output.collect(status, log, folder)


@lru_cache(maxsize=16)
def find(timeout_s: float) -> Nvrtc:
    """Raises `SkippedError`, with the fix, if it cannot be loaded."""
    status, output = _run_child((), Path(tempfile.gettempdir()), timeout_s)
    if status:
        reason = output.strip().rpartition("\n")[2][:200]
        raise SkippedError(
            f'NVRTC cannot be loaded ({reason}). In the clone, run: pip install ".[nvrtc]"'
        )
    return Nvrtc(version=output, include_dirs=tuple(re.findall(r"^include (.*)", output, re.M)))


def _run_child(arguments: tuple[str, ...], folder: Path, timeout_s: float) -> tuple[int, str]:
    try:
        return run_tool((*_CHILD, *arguments), folder, timeout_s)
    except TimedOutError as error:
        raise TimedOutError(str(error).replace(Path(sys.executable).name, "NVRTC", 1)) from None


def _translated(options: Iterable[str]) -> Iterator[str]:
    """NVRTC takes each of nvcc's options as one word, and has no host compiler to pass any to."""
    words = iter(options)
    for word in words:
        if _TAKES_VALUE.fullmatch(word):
            word += ("" if len(word) == len("-D") else "=") + next(words, "")
        name, _, values = word.partition("=")
        if name.lstrip("-") in ("Xptxas", "ptxas-options"):
            yield from (f"--ptxas-options={value}" for value in values.split(","))
        elif not _HOST_ONLY.match(word):
            yield word
