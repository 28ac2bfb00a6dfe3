"""Compiles the kernels that the runner itself launches."""

from collections.abc import Callable
from pathlib import Path

from runner.devices.binary import Binary, Unit
from runner.records.files import FileRef, Files, content_hash
from runner.records.recipe import Source

TIMEOUT_S = 300  # a user's short timeout= is meant for their kernels, not for ours


def compile_own(
    compile_unit: Callable[[Unit, Files, float], Binary],
    path: Path,
    kernels: tuple[str, ...],
    compiler: str,
    defines: tuple[tuple[str, str], ...] = (),
) -> Binary:
    content = path.read_bytes()
    file = FileRef(path.name, content_hash(content))
    unit = Unit(source=Source(files=(file,)), kernels=kernels, defines=defines, compiler=compiler)
    return compile_unit(unit, Files({file.hash: content}), TIMEOUT_S)
