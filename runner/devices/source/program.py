"""A source's files taken together: which of their code is for the host alone."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from runner.devices.source.macros import Macros
from runner.devices.source.outline import Item, Need, outline_of
from runner.devices.source.reach import Reach
from runner.devices.source.skeleton import skeleton_of
from runner.devices.source.text import Directive, Text, text_of, words_in

_TEMPLATE = re.compile(rb"\btemplate\s*<((?:[^<>;{}]|<[^<>;{}]*>)*+>)")
_PARAMETER = re.compile(rb"\w\s+([A-Za-z_]\w*)\s*[,>=]")
_HEADER_NAME = re.compile(rb'"([^"]+)"|<([^>]+)>')


@dataclass(frozen=True)
class Saved:
    """A source's files as they were saved, by path, the main one first."""

    contents: tuple[tuple[str, bytes], ...]
    include_dirs: tuple[str, ...]


@dataclass(frozen=True)
class Division:
    host_code: dict[str, list[Item]]  # by file
    device_words: frozenset[bytes]  # every name that the rest may mention, in an #if too


class Program:
    def __init__(self, saved: Saved) -> None:
        self.texts: dict[str, Text] = {path: text_of(content) for path, content in saved.contents}
        self._include_dirs = saved.include_dirs
        self._divisions: dict[frozenset[bytes], Division] = {}
        self._macros = Macros(self.texts.values())
        self._tested = self._macros.expand(
            word
            for text in self.texts.values()
            for directive in text.directives
            if directive.keyword.startswith((b"if", b"elif"))
            for word in words_in(directive.argument)
        )
        self._unroll_counts = frozenset(
            word
            for text in self.texts.values()
            for directive in text.directives
            if directive.keyword == b"pragma" and directive.argument.startswith(b"unroll")
            for word in words_in(directive.argument.removeprefix(b"unroll"))
        )
        skeletons = {path: skeleton_of(text, self._macros) for path, text in self.texts.items()}
        fragments = {
            self.local_header(path, directive)
            for path, text in self.texts.items()
            for directive in text.directives
            if directive.keyword == b"include"
            and any(start < directive.span[0] < end for start, end in skeletons[path].interiors)
        }
        self.items: dict[str, tuple[Item, ...]] = {
            path: (Item((0, len(text.code)), Need.ALWAYS, code=text.code),)
            if path in fragments  # included into a function or a table, it holds no declarations
            else outline_of(text, skeletons[path], self._macros)
            for path, text in self.texts.items()
        }

    @cached_property
    def template_parameters(self) -> frozenset[bytes]:
        """The names, such as BLOCK in `template <int BLOCK>`, that it never treats as macros."""
        heads = (head for text in self.texts.values() for head in _TEMPLATE.findall(text.code))
        names = frozenset(name for head in heads for name in _PARAMETER.findall(head))
        return frozenset(name for name in names - self._tested if name not in self._macros)

    def local_header(self, path: str, include: Directive) -> str | None:
        """The file of this source that an `#include` in `path` names."""
        if not (match := _HEADER_NAME.match(include.argument)):
            return None
        name = (match[1] or match[2]).decode(errors="replace").replace("\\", "/")
        folders = (*([posixpath.dirname(path)] if match[1] else []), *self._include_dirs)
        candidates = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
        return next((candidate for candidate in candidates if candidate in self.texts), None)

    def outside_headers(self) -> frozenset[bytes]:
        """What it includes from elsewhere, as written, with the brackets or quotes."""
        return frozenset(
            directive.argument
            for path, text in self.texts.items()
            for directive in text.directives
            if directive.keyword == b"include" and not self.local_header(path, directive)
        )

    def divide(self, wanted: frozenset[bytes]) -> Division:
        """Device code is what has a device's qualifiers, the `wanted` names, and all they reach."""
        if wanted not in self._divisions:
            everything = [item for items in self.items.values() for item in items]
            reach = Reach(self._macros, wanted | self._unroll_counts, everything)
            self._divisions[wanted] = Division(
                host_code={path: list(reach.unreached(each)) for path, each in self.items.items()},
                device_words=self._macros.expand(reach.named | self._tested),
            )
        return self._divisions[wanted]


@lru_cache(maxsize=64)
def program_of(saved: Saved) -> Program:
    return Program(saved)
