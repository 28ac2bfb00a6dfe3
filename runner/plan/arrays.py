"""The `arrays` of a recipe: types, shapes, fills and tolerances."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import cast, get_args

from runner.config.nodes import Node
from runner.plan.bundle import Bundle
from runner.plan.layers import Level
from runner.plan.names import LAUNCH, PROBLEM, Names
from runner.plan.signatures import Signatures
from runner.records.errors import nearest
from runner.records.recipe import (
    Array,
    ConstantFill,
    DType,
    FileFill,
    Fill,
    RandomFill,
    Role,
    Tolerance,
)

INPUT_ROLES = ("in", "inout")
OUTPUT_ROLES = ("out", "inout")
_FIELDS = ("dtype", "shape", "role", "fill", "tolerance")
_NAMED_FILLS: dict[str, Fill] = {
    "normal": RandomFill(kind="normal"),
    "uniform": RandomFill(kind="uniform"),
    "zeros": ConstantFill(value=0),
    "ones": ConstantFill(value=1),
}
_NOT_FINITE = frozenset(
    f"{sign}{dot}{word}" for sign in ("", "+", "-") for dot in ("", ".") for word in ("inf", "nan")
)


@dataclass
class Declaration:
    """An array as all the layers together wrote it."""

    place: Node
    of_variant: bool
    role: Role = "in"
    fields: dict[str, Node] = field(default_factory=dict)
    tolerances: list[tuple[Level, Node]] = field(default_factory=list)

    def dtype(self, names: Names) -> DType:
        if "dtype" not in self.fields:
            raise self.place.refusal("needs a dtype, such as float32")
        node = names.resolve(self.fields["dtype"])
        if (text := node.text()) in names and text not in get_args(DType):
            raise node.refusal(f"'{text}' is a parameter. For its value, write \"${{{text}}}\"")
        return cast(DType, node.one_of(get_args(DType), "dtype"))

    def extents(self, names: Names) -> list[Node]:
        if "shape" not in self.fields:
            raise self.place.refusal("needs a shape, such as [n]")
        return names.items(self.fields["shape"])


def declarations(names: Names) -> dict[str, Declaration]:
    """Also tells `names` which names are arrays."""
    found: dict[str, Declaration] = {}
    for layer in names.stack.layers:
        for name, node in names.mapping(layer.entries.get("arrays")).items():
            if not name.isidentifier():
                raise node.refusal(f"'{name}' cannot name an array: use letters, digits and _")
            array = found.setdefault(name, Declaration(node, layer.level is Level.VARIANT))
            fields = names.mapping(node, _FIELDS)
            array.fields |= fields
            if "tolerance" in fields:
                array.tolerances.append((layer.level, fields["tolerance"]))
    parameters = names.stack.at(Level.WORKLOAD, Level.VARIANT).parameters
    for name, array in found.items():
        if name in parameters or name in names.formulas:
            raise array.place.refusal(f"'{name}' is already a parameter or a derived name")
        if role := array.fields.get("role"):
            array.role = cast(Role, names.resolve(role).one_of(get_args(Role), "role"))
    names.arrays = found.keys()
    return found


def with_role(arrays: Mapping[str, Declaration | Array], roles: Collection[str]) -> list[str]:
    return [name for name, array in arrays.items() if array.role in roles]


class ArrayReader:
    def __init__(self, names: Names, bundle: Bundle, signatures: Signatures) -> None:
        self._names = names
        self._bundle = bundle
        self._signatures = signatures

    def array(self, declared: Declaration, earlier: Collection[str], *, supplied: bool) -> Array:
        """`earlier` are the inputs before it. A supplied array comes from elsewhere, unfilled."""
        names, dtype = self._names, declared.dtype(self._names)
        shape = None
        if "shape" in declared.fields or not supplied:
            visible = LAUNCH if declared.role == "scratch" else PROBLEM
            shape = tuple(names.expression(extent, visible) for extent in declared.extents(names))
        fill = None if supplied else self._fill(declared, dtype, earlier)
        return Array(
            dtype=dtype,
            shape=shape,
            role=declared.role,
            fill=fill,
            of_variant=declared.of_variant or (declared.role == "scratch" and fill is not None),
        )

    def _fill(self, declared: Declaration, dtype: DType, earlier: Collection[str]) -> Fill | None:
        node = declared.fields.get("fill")
        node = node and self._names.resolve(node)
        if node is None or node.value is None:
            return _default_fill(dtype) if declared.role in INPUT_ROLES else None
        if declared.role == "out":
            raise node.refusal(
                f"an array of role '{declared.role}' starts poisoned, to show what a kernel leaves "
                "unwritten. Give it role: inout, or begin the launches with a zero: step"
            )
        if isinstance(node.value, dict):
            return self._detailed_fill(node)
        if node.held is not None and not callable(node.held):
            return FileFill(file=self._signatures.held.array(node))
        if isinstance(node.value, int | float) or str(node.value).lower() in _NOT_FINITE:
            return _number_fill(node, dtype)
        if ":" in (text := node.text()) or callable(node.held):
            return self._signatures.function(node, self._names, ["shape", "seed", *earlier])
        if text not in _NAMED_FILLS:
            raise node.refusal(
                f"unknown fill '{text}'. {nearest(text, _NAMED_FILLS)} There are also a number, "
                "{uniform: [LOW, HIGH]}, {integers: [LOW, HIGH]}, {file: PATH} and FILE.py:NAME"
            )
        return _NAMED_FILLS[text]

    def _detailed_fill(self, node: Node) -> Fill:
        fields = node.mapping(("uniform", "integers", "file"))
        if len(fields) != 1:
            raise node.expected("one of uniform, integers and file")
        [(kind, value)] = fields.items()
        if kind == "file":
            return FileFill(file=self._bundle.data(value.find(self._names.text(value)), value))
        bounds = [self._names.expression(bound) for bound in self._names.items(value)]
        if len(bounds) != 2:
            raise value.expected("[LOW, HIGH]")
        low, high = bounds
        return RandomFill(kind="uniform" if kind == "uniform" else "integers", low=low, high=high)

    def tolerance(self, declared: Declaration, levels: Iterable[Level] = Level) -> Tolerance | None:
        """The variant's, else the array's, else the workload's. A sweep changes single bounds."""
        names = self._names
        bounds: dict[str, Node] = {}
        for level in levels:
            own = [node for where, node in declared.tolerances if where is level]
            for node in (*names.stack.at(level).each("tolerance"), *own):
                fields = names.mapping(node, ("rtol", "atol"))
                bounds = bounds | fields if level is Level.SWEEP and fields else fields
        if not bounds:
            return None
        return Tolerance(**{name: names.expression(node) for name, node in bounds.items()})


def _number_fill(node: Node, dtype: DType) -> Fill:
    if isinstance(node.value, int):
        return ConstantFill(value=int(node.value))
    number = float(node.value.replace(".", "") if isinstance(node.value, str) else str(node.value))
    if dtype == "bool" or "int" in dtype:
        raise node.refusal(f"an array of {dtype} cannot hold {number}")
    return ConstantFill(value=str(number))


def _default_fill(dtype: DType) -> Fill:
    if dtype == "bool":
        return RandomFill(kind="integers")
    if "int" in dtype:
        return RandomFill(kind="integers", high="9")
    return _NAMED_FILLS["normal"]
