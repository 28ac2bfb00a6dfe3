"""The way in to parsed sources, which keeps the parser unloaded until a compilation needs it."""

from typing import TYPE_CHECKING

from runner.devices.binary import Unit
from runner.devices.source.text import words_in
from runner.records.files import Files

if TYPE_CHECKING:
    from runner.devices.source.program import Division, Program


def read_program(unit: Unit, files: Files) -> "Program":
    from runner.devices.source.program import Saved, program_of

    contents = tuple((file.path, files.read(file)) for file in unit.source.files)
    return program_of(Saved(contents, unit.source.include_dirs))


def divide(program: "Program", unit: Unit) -> "Division":
    wanted = " ".join((*unit.kernels, *unit.symbols, *unit.options, *dict(unit.defines).values()))
    return program.divide(words_in(wanted.encode()))
