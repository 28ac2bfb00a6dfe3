"""A workload and one of its variants, merged and validated, with expressions still unevaluated."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from runner.records.expressions import Expression, Scalar
from runner.records.files import FileRef

DType = Literal[
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
Role = Literal["in", "out", "inout", "scratch"]


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Defaults are left out of the JSON, so a new field changes no stored hash."""

    def __post_init__(self) -> None:
        """msgspec knows a default by its identity, which must not decide a hash."""
        for name, default in _copyable_defaults(type(self)):
            if (value := getattr(self, name)) == default and type(value) is type(default):
                force_setattr(self, name, default)


@cache
def _copyable_defaults(kind: type[Record]) -> list[tuple[str, str | float]]:
    last_first = zip(kind.__struct_fields__[::-1], kind.__struct_defaults__[::-1], strict=False)
    return [(name, default) for name, default in last_first if isinstance(default, str | float)]


class Function(Record, frozen=True, tag="function"):
    """A user's or a built-in Python function.

    With `module` it is imported by that name, and `files` only fingerprints it. Without, it
    lives in `files[0]`, and the other files are the local modules that it imports.
    """

    origin: str  # the file and key that named it, as in "saxpy.yaml: reference"
    name: str
    module: str | None = None
    files: tuple[FileRef, ...] = ()
    wants: tuple[str, ...] = ()  # the arguments that it is given, by name


class RandomFill(Record, frozen=True, tag="random"):
    """A bound that was written is part of the stored hashes, even if it is the usual one."""

    kind: Literal["normal", "uniform", "integers"]
    low: Expression | None = None  # 0
    high: Expression | None = None  # 1


class ConstantFill(Record, frozen=True, tag="constant"):
    value: int | str  # a float is its text, since JSON has no infinity


class FileFill(Record, frozen=True, tag="file"):
    file: FileRef


Fill = RandomFill | ConstantFill | FileFill | Function


class Tolerance(Record, frozen=True):
    rtol: Expression = "0"
    atol: Expression = "0"


class Array(Record, frozen=True):
    """An input without a fill comes from `data` or `prepare`; only the latter may lack a shape."""

    dtype: DType
    shape: tuple[Expression, ...] | None
    role: Role = "in"
    fill: Fill | None = None
    tolerance: Tolerance | None = None  # the one in force; None is the type's default
    of_variant: bool = False  # added by the variant, so no part of the problem


class Source(Record, frozen=True):
    """The files to compile, then the local headers that they include; all paths share one root."""

    files: tuple[FileRef, ...]
    include_dirs: tuple[str, ...] = ()
    mains: int = 1  # how many of the files are compiled, each on its own


class BaseStep(Record, frozen=True, kw_only=True):
    origin: str  # as in "saxpy.yaml: launches[0]"
    name: str | None = None  # a named step gets its own time
    when: Expression | None = None


class Aggregate(Record, frozen=True):
    """A vector or a struct among a step's arguments. Without `fields`, it goes by position."""

    values: tuple["Expression | Aggregate", ...]
    fields: tuple[str, ...] = ()


def expressions_in(args: Iterable[Expression | Aggregate]) -> Iterator[Expression]:
    for each in args:
        yield from expressions_in(each.values) if isinstance(each, Aggregate) else (each,)


class KernelStep(BaseStep, frozen=True, tag="kernel"):
    kernel: str
    source: Source
    grid: tuple[Expression, ...]
    block: tuple[Expression, ...]
    args: tuple[Expression | Aggregate, ...] = ()  # `x` is that array, `x + 8` a place in it
    defines: dict[str, Expression] = {}
    options: tuple[str, ...] = ()
    constants: dict[str, str] = {}  # symbol to array
    shared_bytes: Expression = "0"
    cluster: tuple[Expression, ...] = ()
    cooperative: Expression = "0"


class HostStep(BaseStep, frozen=True, tag="host"):
    function: str  # as C++ names it
    source: Source
    args: tuple[Expression | Aggregate, ...] = ()  # as a kernel's, or `stream`
    defines: dict[str, Expression] = {}
    options: tuple[str, ...] = ()


class ZeroStep(BaseStep, frozen=True, tag="zero"):
    array: str


class CallStep(BaseStep, frozen=True, tag="call"):
    function: Function


class RepeatStep(BaseStep, frozen=True, tag="repeat"):
    count: Expression
    index: str  # counts from 0 in the expressions of `steps`
    steps: tuple["Step", ...]


class UseStep(BaseStep, frozen=True, tag="use"):
    """Another variant as one step. It sees `defaults`, overlaid with the values of `params`."""

    program: "Program"
    arrays: dict[str, str]  # its array to ours; its other arrays are private to it
    defaults: dict[str, Scalar] = {}
    params: dict[str, Expression] = {}


Step = KernelStep | HostStep | ZeroStep | CallStep | RepeatStep | UseStep


class Program(Record, frozen=True):
    origin: str  # the YAML file, for errors
    arrays: dict[str, Array]
    steps: tuple[Step, ...]
    derived: dict[str, Expression] = {}
    require: tuple[Expression, ...] = ()
    prepare: Function | None = None


class Split(Record, frozen=True):
    """Each chunk is the same problem with a smaller `over`, widened by the halo."""

    over: str
    halo: tuple[Expression, Expression] = ("0", "0")
    wrap: bool = False  # the halo continues at the other end, instead of stopping at the edge


class Case(Record, frozen=True):
    """One folder of `data=`, read by `load`, or else made of ARRAY.npy files."""

    files: tuple[FileRef, ...]
    load: Function | None = None


class Recheck(Record, frozen=True):
    """What differs in the second problem, beside the seed."""

    changes: dict[str, Scalar] = {}  # as they were written
    params: dict[str, Scalar] = {}  # those, and any that the job's own problem does not use
    derived: dict[str, Expression] = {}
    fills: dict[str, Fill] = {}
    tolerances: dict[str, Tolerance | None] = {}


class Recipe(Record, frozen=True):
    workload: str
    variant: str
    program: Program
    problem_params: tuple[str, ...]  # those that the workload's arrays, reference or check use
    reference: Function | UseStep | None = None  # a step for `reference: {variant: ...}`
    check: Function | None = None
    metrics: Function | None = None
    flops: Expression | None = None
    bytes: Expression | None = None
    case: Case | None = None
    split: Split | None = None
    precision: str | None = None  # None is the full precision of the arrays' types
    recheck: Recheck | None = None

    @property
    def recheck_changes(self) -> dict[str, Scalar]:
        return self.recheck.changes if self.recheck else {}


def _parts(node: object) -> Iterator[object]:
    yield node
    if isinstance(node, Record):
        children = [getattr(node, name) for name in node.__struct_fields__]
    elif isinstance(node, dict):
        children = list(node.values())
    else:
        children = list(node) if isinstance(node, tuple) else []
    for child in children:
        if not isinstance(child, str | None):
            yield from _parts(child)


def code_files(record: Record) -> tuple[FileRef, ...]:
    """Every CUDA and Python file that a record names."""
    groups = (part.files for part in _parts(record) if isinstance(part, Source | Function))
    return tuple(dict.fromkeys(file for group in groups for file in group))


def functions_of(record: Record) -> list[Function]:
    return [part for part in _parts(record) if isinstance(part, Function)]


def data_files(record: Record) -> tuple[FileRef, ...]:
    found: list[FileRef] = []
    for part in _parts(record):
        if isinstance(part, Case):
            found += part.files
        elif isinstance(part, FileFill):
            found.append(part.file)
    return tuple(dict.fromkeys(found))
