"""Which declarations device code can reach."""

from collections.abc import Iterable, Iterator

from runner.devices.source.macros import Macros
from runner.devices.source.outline import HOST_WORK, Item, Need, calls_in
from runner.devices.source.text import words_in


class Reach:
    """Follows names from device code. It ignores scopes, and so errs towards keeping."""

    def __init__(self, macros: Macros, wanted: frozenset[bytes], items: list[Item]) -> None:
        self._macros = macros
        self.named: set[bytes] = set()
        self._called: set[bytes] = set()
        self._pastes = False  # whether a macro in use makes names with ##
        self._kept: set[int] = set()
        self._waiting: dict[bytes, list[Item]] = {}
        everything = [each for item in items for each in (item, *item.members)]
        self._on_device = {n for i in everything if i.need is Need.ALWAYS for n in i.names}
        self._on_host = {n for i in items if i.need is Need.IF_CALLED for n in i.names}
        self._queue = list(items)
        self._use(b" ".join(name + b"(" for name in wanted))
        while self._queue:
            self._visit(self._queue.pop())
            if self._pastes and not self._queue:
                self._use(
                    b" ".join([name for name in self._waiting if self._could_be_pasted(name)])
                )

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
                return not item.names.isdisjoint(self.named)
            case Need.IF_CALLED:
                # A launcher often shares its name with what device code calls, such as `reduce`.
                return item.names <= self._called and self._is_harmless(item)
            case Need.IF_HARMLESS:
                return self._is_harmless(item)
        return item.need is Need.ALWAYS

    def _is_harmless(self, item: Item) -> bool:
        code = self._expanded(item.code)
        host_calls = (calls_in(code) & self._on_host) - self._on_device - item.names
        return not host_calls and not HOST_WORK.search(code)

    def _expanded(self, code: bytes) -> bytes:
        return code + b"\n" + self._macros.bodies(self._macros.expand(words_in(code)))

    def _use(self, code: bytes) -> None:
        words = self._macros.expand(words_in(code))
        expanded = self._expanded(code)
        calls = calls_in(expanded)
        new = (words - self.named) | (calls - self._called)
        self.named |= words
        self._called |= calls
        self._pastes |= b"##" in expanded
        for name in new:
            self._queue += self._waiting.pop(name, ())

    def _could_be_pasted(self, name: bytes) -> bool:
        """Whether names in use, and numbers, spell it."""
        ends = {0}
        for end in range(1, len(name) + 1):
            pieces = (name[start:end] for start in ends)
            if any(piece in self.named or piece.isdigit() for piece in pieces):
                ends.add(end)
        return len(name) in ends
