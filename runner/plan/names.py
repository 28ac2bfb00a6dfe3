"""Resolves choices, interpolations and expressions, and notes which parameters they use."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from runner.plan.keys import RESERVED_KEYS
from runner.plan.layers import Level, Stack
from runner.plan.nodes import Node, literal
from runner.records.device import DeviceInfo
from runner.records.errors import nearest
from runner.records.expressions import Expression, Scalar, Scope, names_in
from runner.records.settings import SETTING_KEYS, Settings

MAX_CHAIN = 50  # names that are defined by one another
MAX_TEXT = 10_000
MAX_LOOKUPS = 100_000

INTERPOLATION = re.compile(r"\$\{([^${}]*)\}")
_DEVICE_FIELDS = {*DeviceInfo.__struct_fields__, "gpu"}
SETTING_DEFAULTS: dict[str, Scalar] = {
    key: getattr(Settings(), name)
    for key, name in zip(Settings.__struct_encode_fields__, Settings.__struct_fields__, strict=True)
}


@dataclass(frozen=True)
class Reach:
    """What an expression may read beside parameters and derived names."""

    device: bool = False
    indices: frozenset[str] = frozenset()


PROBLEM = Reach()
LAUNCH = Reach(device=True)


@dataclass
class Trace:
    """What making a recipe depended on."""

    selected: set[str] = field(default_factory=set)  # keys whose values shaped it
    visited: set[Node] = field(default_factory=set)
    lookups: int = 0


def as_text(value: Scalar) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else str(value)


def check_type(node: Node, default: Node) -> None:
    """Text stands for anything, since a default such as `auto` may give way to a number."""
    while isinstance(default.value, dict) and len(default.value) > 1:
        default = next(entry for key, entry in default.value.items() if key != "by")
    value = node.scalar()
    if isinstance(default.value, bool):
        if value not in (True, False):
            raise node.expected("true or false")
    elif isinstance(default.value, int | float) and type(value) not in (int, float):
        raise node.expected(f"a number, like its default {default.value}")


class Names:
    def __init__(
        self,
        stack: Stack,
        chosen: Mapping[str, Scalar],
        trace: Trace | None = None,
        passed: Mapping[str, Callable[[], Scalar]] | None = None,
    ) -> None:
        """`chosen` is the workload and variant; `passed` the parameters that a `use` step sets."""
        self.stack = stack
        self.chosen = chosen
        self.trace = trace or Trace()
        self.passed = passed or {}
        self.params: dict[str, Scalar] = {}  # those in use so far
        self.derived: dict[str, Expression] = {}  # likewise
        self.arrays: Collection[str] = ()
        self._checked: set[tuple[str, Reach]] = set()
        self._chain: list[str] = []

    def aside(self, stack: Stack | None = None, *, traced: bool = True) -> "Names":
        """The same names, with a tally of their own."""
        names = Names(stack or self.stack, self.chosen, self.trace if traced else None, self.passed)
        names.arrays = self.arrays
        return names

    @cached_property
    def formulas(self) -> dict[str, Node]:
        formulas: dict[str, Node] = {}
        for layer in self.stack.layers:
            if layer.level is Level.VARIANT:
                formulas = {k: node for k, node in formulas.items() if k not in layer.entries}
            self.formulas = formulas  # a choice among formulas may read the earlier ones
            node = layer.entries.get("derived")
            for name, formula in self.mapping(node).items():
                if name in layer.entries or name in RESERVED_KEYS - {"bytes", "flops", "chunks"}:
                    raise formula.refusal(f"'{name}' is already a parameter or a reserved key")
                formulas[name] = formula
        return formulas

    def is_parameter(self, name: str) -> bool:
        declared = name in self.stack.parameters or name in self.passed
        return declared and name not in self.formulas and name not in self.arrays

    def __contains__(self, name: str) -> bool:
        return name in self.formulas or self.is_parameter(name)

    @property
    def known(self) -> list[str]:
        return [*self.stack.parameters, *self.formulas]

    def get(self, key: str) -> Node | None:
        """A top-level value, resolved. `null` is as good as none."""
        node = self.stack.last(key)
        node = node and self.resolve(node)
        return node if node and node.value is not None else None

    def mapping(self, node: Node | None, valid: Collection[str] | None = None) -> dict[str, Node]:
        return self.resolve(node).mapping(valid) if node else {}

    def items(self, node: Node | None) -> list[Node]:
        return self.resolve(node).items() if node else []

    def text(self, node: Node) -> str:
        return self.resolve(node).text()

    def resolve(self, node: Node) -> Node:
        self.trace.visited.add(node)
        if node.is_choice:
            return self.resolve(self._choose(node))
        if isinstance(node.value, str) and "${" in node.value:
            return self._interpolate(node, node.value)
        if node.value == "???":
            raise node.refusal(f"has no value yet. Give it one, as in {node.key}=VALUE")
        return node

    def _choose(self, node: Node) -> Node:
        entries = dict(node.mapping())
        by = entries.pop("by")
        value = self.select(self.text(by), by)
        for key, entry in entries.items():
            if key == as_text(value) or literal(key) == value:
                return entry
        if "else" in entries:
            return entries["else"]
        shown = as_text(value)
        raise node.refusal(f"has no entry for {by.value}={shown}. {nearest(shown, entries)}")

    def _interpolate(self, node: Node, text: str) -> Node:
        while match := INTERPOLATION.search(text):
            found = self._referent(match[1].strip(), node)
            if match[0] == text:
                return found if isinstance(found.value, list | dict) else node.holding(found.value)
            text = text[: match.start()] + as_text(found.scalar()) + text[match.end() :]
            if len(text) > MAX_TEXT:
                raise node.refusal(f"grows past {MAX_TEXT:,} characters")
        if "${" in text:
            raise node.refusal(f"'{text}' lacks a closing brace")
        return node.holding(text)

    def _referent(self, name: str, place: Node) -> Node:
        self.trace.lookups += 1
        if self.trace.lookups > MAX_LOOKUPS:
            raise place.refusal(f"needs more than {MAX_LOOKUPS:,} interpolations")
        if ":" in name:
            return place.holding(_call_resolver(name, place))
        target = self.stack.lookup(name)
        if target is None or name in self or name in self.chosen or name in SETTING_KEYS:
            return place.holding(self.select(name, place))
        with self._following(name, place):
            return self._resolve_all(target)

    def _resolve_all(self, node: Node) -> Node:
        """Resolved while the chain is open, so that a list that holds itself is a cycle."""
        node = self.resolve(node)
        if isinstance(node.value, list):
            return node.holding([self._resolve_all(item) for item in node.value])
        if isinstance(node.value, dict):
            return node.holding({k: self._resolve_all(item) for k, item in node.value.items()})
        return node

    @contextmanager
    def _following(self, name: str, place: Node) -> Iterator[None]:
        if name in self._chain:
            cycle = " -> ".join([*self._chain[self._chain.index(name) :], name])
            raise place.refusal(f"'{name}' is defined by itself: {cycle}")
        if len(self._chain) > MAX_CHAIN:
            raise place.refusal(f"a chain of definitions may have {MAX_CHAIN} links")
        self._chain.append(name)
        try:
            yield
        finally:
            self._chain.pop()

    def select(self, name: str, place: Node) -> Scalar:
        """A value that is needed now, so that sweeping it makes separate recipes."""
        if name in self.chosen:
            return self.chosen[name]
        if name in self.formulas:
            self.use(name, place)
            return self.evaluate(name, place)
        self.trace.selected.add(name)
        if name in SETTING_KEYS:
            with self._following(name, place):
                return self.setting(name)
        self.use(name, place)
        return self.passed[name]() if name in self.passed else self.params[name]

    def setting(self, key: str) -> Scalar:
        node = self.stack.last(key)
        return self.resolve(node).scalar() if node else SETTING_DEFAULTS[key]

    def parameters_in(self, text: Expression) -> set[str]:
        """The parameters behind an expression that has been read already."""
        found: set[str] = set()
        pending = set(names_in(text))
        while pending:
            found |= pending
            formulas = [self.derived[name] for name in pending if name in self.derived]
            pending = {name for formula in formulas for name in names_in(formula)} - found
        return set(filter(self.is_parameter, found))

    def evaluate(self, text: Expression, place: Node) -> Scalar:
        values = {name: self.select(name, place) for name in sorted(self.parameters_in(text))}
        return Scope(values, self.derived).value(text, place.where)

    def expression(self, node: Node, reach: Reach = PROBLEM) -> Expression:
        node = self.resolve(node)
        if isinstance(node.value, list | dict):
            raise node.expected("an expression")
        text = as_text(node.scalar()).strip()
        with node.blamed():
            names = names_in(text)
        if "device" in names:
            _check_device(text, node, reach)
        for name in sorted(names - {"device"}):
            self.use(name, node, reach)
        return text

    def use(self, name: str, place: Node, reach: Reach = PROBLEM) -> None:
        if name in reach.indices or (name, reach) in self._checked:
            return
        if name not in self:
            raise place.refusal(self._unknown(name, reach))
        with self._following(name, place):
            if name in self.formulas:
                self.derived[name] = self.expression(self.formulas[name], reach)
            elif name not in self.params:
                self.params[name] = None if name in self.passed else self._value(name)
        self._checked.add((name, reach))

    def _value(self, name: str) -> Scalar:
        nodes = self.stack.each(name)
        node = self.resolve(nodes[-1])
        declared = self.stack.at(Level.WORKLOAD, Level.VARIANT).last(name)
        if declared and declared is not nodes[-1]:
            check_type(node, declared)
        return node.scalar()

    def _unknown(self, name: str, reach: Reach) -> str:
        if name in self.arrays:
            return f"'{name}' is an array, which can only stand alone, as an argument"
        if name in RESERVED_KEYS:
            return f"'{name}' is a reserved key, not a parameter. Give the parameter another name"
        arrays = self.arrays if reach.device else ()
        return f"unknown name '{name}'. {nearest(name, [*self.known, *reach.indices, *arrays])}"


def _check_device(text: Expression, place: Node, reach: Reach) -> None:
    if not reach.device:
        raise place.refusal(
            f"'{text}' reads the device, but the problem must be the same on every device. "
            "Only launches, require and the shapes of scratch arrays may"
        )
    nodes = list(ast.walk(ast.parse(" ".join(text.split()), mode="eval")))
    fields = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
    for name in fields:
        if name not in _DEVICE_FIELDS:
            raise place.refusal(
                f"the device has no field '{name}'. {nearest(name, _DEVICE_FIELDS)}"
            )
    if len(fields) < sum(isinstance(node, ast.Name) and node.id == "device" for node in nodes):
        raise place.refusal("'device' needs a field, as in device.gpu or device.multiprocessors")


def _call_resolver(call: str, place: Node) -> Scalar:
    """OmegaConf's own, such as `oc.env:NAME,DEFAULT`."""
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    if not call.startswith("oc.env:"):
        raise place.refusal(
            f"'${{{call}}}' calls a resolver, and only oc.env is known. Compute under derived:"
        )
    try:
        value = OmegaConf.create({"value": f"${{{call}}}"}).value
    except OmegaConfBaseException as error:
        raise place.refusal(str(error).splitlines()[0]) from None
    return None if value is None else literal(str(value))
