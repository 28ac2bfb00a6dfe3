"""Writes a source out for a compiler: host code blanked, defines in force, lines in place."""

import posixpath
import re
from bisect import bisect_right
from pathlib import Path
from typing import TYPE_CHECKING

from runner.devices.binary import Unit
from runner.devices.source.reading import divide, read_program
from runner.devices.source.text import WORD, Directive, Span, Text, blanked
from runner.records.files import Files

if TYPE_CHECKING:
    from runner.devices.source.outline import Item
    from runner.devices.source.program import Program

WRAPPERS = "runner-includes"
ABSENT = "was not found, and was left out"

# Macros that are meant for a library's headers. All other defines are hidden from those.
_CONFIGURES_LIBRARIES = re.compile(
    rb"_|NDEBUG$|(CCCL|CUB|CUDA|CUTE|CUTLASS|EIGEN|LIBCUDACXX|THRUST)_"
)
_HEADER_NAME = re.compile(rb'"[^"]+"|<[^>]+>')
_UNROLL = re.compile(rb"unroll\b\s*(.*[A-Za-z_].*)")
_PREAMBLE = """\
namespace std {}
#define RUNNER_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define RUNNER_UNROLL(...) RUNNER_PRAGMA(unroll (__VA_ARGS__))
"""


def prepare(unit: Unit, files: Files, folder: Path) -> str:
    """Lays the unit's files out under `folder`, and returns the text that includes them.

    Compile that text from a file in `folder`, with `-I` for each of the source's `include_dirs`.
    """
    program = read_program(unit, files)
    files.lay_out(unit.source.files, folder)
    main = unit.source.files[0].path
    layout = _Layout(program, unit, folder)
    for path, host_code in divide(program, unit).host_code.items():
        (folder / path).write_bytes(layout.rewritten(path, host_code))
    before, after = layout.outer_defines()
    return f'{_PREAMBLE}{before}#include "{main}"\n{after}'


class _Layout:
    def __init__(self, program: "Program", unit: Unit, folder: Path) -> None:
        self._program = program
        self._folder = folder
        self._wrappers: dict[bytes, str] = {}
        self._defines = {
            _first_word(name.encode()): " ".join(f"#define {name} {value}".splitlines()).encode()
            for name, value in unit.defines
        }
        self._in_place = self._defined_once(program.texts[unit.source.files[0].path])

    def _defined_once(self, main: Text) -> set[bytes]:
        """These take effect where the file defines them: above that, the name may be a variable."""
        spots: dict[bytes, list[bool]] = {}
        for text in self._program.texts.values():
            for directive in filter(self._is_overridden, text.directives):
                plain = (
                    text is main and directive.keyword == b"define" and not directive.conditional
                )
                spots.setdefault(_first_word(directive.argument), []).append(plain)
        return {name for name, plain in spots.items() if plain == [True]}

    def _is_overridden(self, directive: Directive) -> bool:
        defining = directive.keyword in (b"define", b"undef")
        return defining and _first_word(directive.argument) in self._defines

    def outer_defines(self) -> tuple[str, str]:
        """Those before the source, and those after it, which serve only the kernels' names."""
        outer = {name: line for name, line in self._defines.items() if name not in self._in_place}
        late = self._program.template_parameters
        before = b"".join(line + b"\n" for name, line in outer.items() if name not in late)
        after = b"".join(line + b"\n" for name, line in outer.items() if name in late)
        return before.decode(), after.decode()

    def rewritten(self, path: str, host_code: list["Item"]) -> bytes:
        text = self._program.texts[path]
        spans = sorted(_trimmed(item.body or item.span, text) for item in host_code)
        content = bytearray(blanked(text.content, spans))
        for item in host_code:
            if item.body:
                content[item.body[0]] = ord(";")
        pieces: list[bytes] = []
        position = 0
        for directive in text.directives:
            start, end = directive.span
            original = text.content[start:end]
            in_host_code = _covers(spans, start) and directive.keyword in (b"include", b"pragma")
            line = b"" if in_host_code else self._replacement(path, directive)
            pieces.append(bytes(content[position:start]))
            pieces.append(original if line is None else line + b"\n" * original.count(b"\n"))
            position = end
        return b"".join((*pieces, content[position:], b"\n"))

    def _replacement(self, path: str, directive: Directive) -> bytes | None:
        if self._is_overridden(directive):
            name = _first_word(directive.argument)
            return self._defines[name] if name in self._in_place else b""
        if directive.keyword == b"pragma" and (unroll := _UNROLL.fullmatch(directive.argument)):
            return b"RUNNER_UNROLL(%b)" % unroll[1]  # a pragma's own words are not expanded
        if directive.keyword == b"include" and (header := _HEADER_NAME.match(directive.argument)):
            target = self._program.local_header(path, directive) or self._wrapper(header[0])
            if target in self._program.texts and b"\\" not in header[0]:
                return None
            relative = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{path}"))
            return f'#include "{relative}"'.encode()
        return None

    def _wrapper(self, header: bytes) -> str:
        """A file that includes a header from outside, if it exists, out of the defines' reach."""
        if header not in self._wrappers:
            path = self._wrappers[header] = f"{WRAPPERS}/{len(self._wrappers)}.inc"
            hidden = {n: d for n, d in self._defines.items() if not _CONFIGURES_LIBRARIES.match(n)}
            (self._folder / WRAPPERS).mkdir(exist_ok=True)
            (self._folder / path).write_bytes(_guarded_include(header.replace(b"\\", b"/"), hidden))
        return self._wrappers[header]


def _guarded_include(header: bytes, hidden: dict[bytes, bytes]) -> bytes:
    """NVRTC ignores `#pragma push_macro`, so a marker remembers which names were defined."""
    hide = b"#ifdef %(name)b\n#undef %(name)b\n#define RUNNER_HID_%(name)b\n#endif"
    restore = b"#ifdef RUNNER_HID_%(name)b\n#undef RUNNER_HID_%(name)b\n#undef %(name)b\n%(line)b"
    lines = [
        b"#if __has_include(%b)" % header,
        *(hide % {b"name": name} for name in hidden),
        b"#include %b" % header,
        *(restore % {b"name": n, b"line": line} + b"\n#endif" for n, line in hidden.items()),
        b"#else",
        b'#pragma message("<%b> %b")' % (header[1:-1], ABSENT.encode()),
        b"#endif\n",
    ]
    return b"\n".join(lines)


def _first_word(argument: bytes) -> bytes:
    return match[0] if (match := WORD.match(argument)) else argument


def _trimmed(span: Span, text: Text) -> Span:
    """Without the comments and directives that come before it."""
    return (span[1] - len(text.code[span[0] : span[1]].lstrip()), span[1])


def _covers(spans: list[Span], offset: int) -> bool:
    index = bisect_right(spans, (offset, offset))
    return index > 0 and offset < spans[index - 1][1]
