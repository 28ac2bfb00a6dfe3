"""A source's files taken together: which of their code is for the host alone."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from runner.devices.source.macros import Macros
from runner.devices.source.outline import Item, Need, calls_in, outline_of
from runner.devices.source.skeleton import skeleton_of
from runner.devices.source.text import Directive, Text, text_of, words_in

_HEADER_NAME = re.compile(rb'"([^"]+)"|<([^>]+)>')
_HOST_WORK = re.compile(
    rb"<<\s*<|\b(?:cuda|cublas|cudnn|cufft|wb)[A-Z_]\w*\s*\(|\b(?:throw|cout|cerr|fprintf|exit)\b"
    rb"|\b(?:vector|string|ostream|chrono)\b"
)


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
            reach = _Reach(self._macros, wanted, everything)
            conditions = b" ".join(
                directive.argument
                for text in self.texts.values()
                for directive in text.directives
                if directive.keyword.startswith((b"if", b"elif"))
            )
            self._divisions[wanted] = Division(
                host_code={path: list(reach.unreached(each)) for path, each in self.items.items()},
                device_words=self._macros.expand(reach.named | words_in(conditions)),
            )
        return self._divisions[wanted]


@lru_cache(maxsize=64)
def program_of(saved: Saved) -> Program:
    return Program(saved)


class _Reach:
    """Follows names from device code. It ignores scopes, and so errs towards keeping."""

    def __init__(self, macros: Macros, wanted: frozenset[bytes], items: list[Item]) -> None:
        self._macros = macros
        self.named: set[bytes] = set()
        self._called: set[bytes] = set()
        self._pieces: set[bytes] = set()
        self._kept: set[int] = set()
        self._waiting: dict[bytes, list[Item]] = {}
        everything = [each for item in items for each in (item, *item.members)]
        self._on_device = {n for i in everything if i.need is Need.ALWAYS for n in i.names}
        self._on_host = {n for i in items if i.need is Need.IF_CALLED for n in i.names}
        self._queue = list(items)
        self._use(b" ".join(name + b"(" for name in wanted))
        while self._queue:
            self._visit(self._queue.pop())

    def unreached(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if id(item) in self._kept:
                yield from self.unreached(item.members)
            else:
                yield item

    def _visit(self, item: Item) -> None:
        if id(item) in self._kept:
            return
        if self._is_needed(item):
            self._kept.add(id(item))
            self._queue += item.members
            self._use(item.code)
            return
        if item.body:
            self._use(item.code[: item.body[0] - item.span[0]])
        for name in item.names:
            self._waiting.setdefault(name, []).append(item)

    def _is_needed(self, item: Item) -> bool:
        match item.need:
            case Need.IF_NAMED:
                pasted = any(piece in name for piece in self._pieces for name in item.names)
                return pasted or not item.names.isdisjoint(self.named)
            case Need.IF_CALLED:
                # Beside a device function of its name, it is that one's twin or its launcher.
                twin = item.names <= self._on_device and not self._is_harmless(item)
                return item.names <= self._called and not twin
            case Need.IF_HARMLESS:
                return self._is_harmless(item)
        return item.need is Need.ALWAYS

    def _is_harmless(self, item: Item) -> bool:
        code = self._expanded(item.code)
        host_calls = (calls_in(code) & self._on_host) - self._on_device - item.names
        return not host_calls and not _HOST_WORK.search(code)

    def _expanded(self, code: bytes) -> bytes:
        return code + b"\n" + self._macros.bodies(self._macros.expand(words_in(code)))

    def _use(self, code: bytes) -> None:
        words = self._macros.expand(words_in(code))
        calls = calls_in(self._expanded(code))
        pieces = self._macros.pasted(words) - self._pieces
        new = set(self._waiting) if pieces else (words - self.named) | (calls - self._called)
        self.named |= words
        self._called |= calls
        self._pieces |= pieces
        for name in new:
            self._queue += self._waiting.pop(name, ())
