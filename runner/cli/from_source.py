"""`new --from FILE.cu`: an experiment written from the signature of a kernel or a launcher."""

import json
import keyword
import os
import re
from collections.abc import Sequence
from pathlib import Path

from runner.cli.array_uses import (
    returned_tensors,
    role_in,
    tensor_dtype,
    tensor_element,
    tensor_rank,
)
from runner.cli.commands import PROGRAM
from runner.cli.cpp_types import Types
from runner.config.keys import RESERVED_KEYS
from runner.config.nodes import Node, Origin
from runner.devices.binary import Call, Unit
from runner.devices.source import host_fault, kernel_fault, reached_words
from runner.devices.source.functions import (
    Function,
    Variable,
    constants_of,
    fields_of,
    functions_of,
    split_outside_brackets,
)
from runner.devices.source.reading import plain_name
from runner.plan.bundle import Bundle
from runner.records.errors import RefusedError
from runner.records.expressions import FUNCTIONS
from runner.records.files import Files

_TAKEN = (
    RESERVED_KEYS | FUNCTIONS.keys() | {"block", "stream", "shape", "by", "true", "false", "null"}
)
# First sizes, by how many sizes a function takes: arrays of their product stay small.
_SIZES = {1: 1 << 20, 2: 1024, 3: 128}
_SMALL_SIZE, _MOST_EXTENTS = 16, 5
_PRODUCT = {"a": "mk", "b": "kn", "c": "mn"}  # the shapes in a product of matrices
_SIZE_NAME = re.compile(
    r"(?i)[a-z]\d?|n[xyz]|num\w*|n_\w+|\w*(size|len|length|count|rows|cols|columns|width|height|depth"
    r"|dim|batch|channels?|elements|elems)"
)
_THREADS = re.compile(r"(?i)block_?(size|dim)?|(num_?)?threads")
_OUTPUT_NAME = re.compile(r"(?i)(?:d_|dev_|device_|g_)?(?:out\w*|odata|dst|dest|res(?:ult)?|c|o|y)")
_REFERENCE = '''\
{advice}def reference({names}):
    """The right answer, from NumPy arrays: {returns}.

    An argument that is annotated torch.Tensor arrives as a tensor instead.
    """
    raise NotImplementedError("TODO: compute {outputs}")
'''
_ONLY_THE_PROBLEM = """\
# TODO: remove the arguments that only tune the kernel. Each value of a parameter that the
# reference takes is a problem of its own, with its own winner.
"""


def source_files(
    name: str,
    module: str,
    folder: Path,
    paths: Sequence[Path],
    kernel: str | None,
    host: str | None,
) -> dict[str, str]:
    bundle, origin = Bundle(), Origin("--from", Path.cwd())
    source = bundle.source([Node(str(path), origin, "") for path in paths], (), lambda _: None)
    function = _choose(Unit(source, ()), bundle.files, kernel, host)
    draft = _Draft(function, Unit(source, (function.name,)), bundle.files, kernel or host or "")
    sources = [
        _quoted(os.path.relpath(path, folder.resolve())) for path in map(Path.resolve, paths)
    ]
    return {f"{name}.yaml": draft.yaml(name, module, sources), f"{module}.py": draft.reference()}


def _starting_at(function: Function, unit: Unit) -> Unit:
    """The same source, with only that kernel launched or that host function called."""
    if function.is_kernel:
        return Unit(unit.source, (function.name,))
    return Unit(unit.source, (), calls=(Call(function.name, (), ""),))


def _choose(unit: Unit, files: Files, kernel: str | None, host: str | None) -> Function:
    functions, path = functions_of(unit, files), unit.source.files[0].path
    kernels = [each for each in functions if each.is_kernel]
    if wanted := (kernel or host or "").partition("<")[0].strip().removeprefix("::"):
        kind = [each for each in functions if each.is_kernel == bool(kernel)]
        exact = [each for each in kind if each.name == wanted]
        if len(found := exact or [f for f in kind if f.name.endswith(f"::{wanted}")]) == 1:
            return found[0]
        fault = (kernel_fault if kernel else host_fault)(unit, files, wanted)
        raise RefusedError(fault or f"{path} does not define exactly one function '{wanted}'")
    if len(kernels) == 1:
        return kernels[0]
    names = {plain_name(each.name).encode() for each in kernels}
    launchers = [
        each.name
        for each in functions
        if not each.is_kernel and each.returns.strip()  # or it is a macro, such as a test's
        if names & reached_words(_starting_at(each, unit), files)
    ]
    choices = [f"--kernel: {', '.join(each.name for each in kernels)}"] * bool(kernels)
    choices += [f"--host: {', '.join(launchers)}"] * bool(launchers)
    if not choices:
        raise RefusedError(f"{path} has no kernel. Name a function that does the work with --host")
    raise RefusedError("\n  ".join([f"say which function of {path} to run", *choices]))


def _quoted(text: str) -> str:
    return (
        text if re.fullmatch(r"[\w./][\w./:<>-]*", text) else json.dumps(text, ensure_ascii=False)
    )


class _Draft:
    """It runs as it is where the guesses are right. Each guess is marked TODO."""

    def __init__(self, function: Function, unit: Unit, files: Files, typed: str) -> None:
        self._function, self._unit, self._files = function, unit, files
        self._words = {word.decode() for word in reached_words(unit, files)}
        self._numbers: dict[str, object] = {}  # None for a size
        self._arrays: dict[str, Variable] = {}
        self._dtypes: dict[str, str | None] = {}
        self._notes: list[str] = []
        self._types = Types(unit, files, function.name.rpartition("::")[0])
        self._callee = function.name + self._template_arguments(typed)
        self._args = [
            self._argument(each, f"arg{n}") for n, each in enumerate(function.parameters, 1)
        ]
        self._roles = self._guess_roles()
        self._is_2d = "block" not in re.findall(r"\w+", self._callee) and all(
            re.search(rf"\b{index} ?\. ?y\b", function.body) for index in ("threadIdx", "blockIdx")
        )

    def _name(self, wanted: str) -> str:
        while wanted in {*_TAKEN, *self._numbers, *self._arrays} or keyword.iskeyword(wanted):
            wanted += "_"
        return wanted

    def _number(self, name: str, value: object) -> str:
        self._numbers[name := self._name(name)] = value
        return name

    def _template_arguments(self, typed: str) -> str:
        given = split_outside_brackets(typed.partition("<")[2], ",")
        arguments = []
        for position, each in enumerate(self._function.template):
            chosen = (given[position : position + 1] or [""])[0]
            value = chosen or each.default
            name = each.name or f"template{position + 1}"
            if each.type in ("class", "typename"):
                arguments.append(self._types.bind(name, value or "float"))
                self._notes += [] if value else [f"{name} is taken to be float"]
            elif _THREADS.fullmatch(name) and self._function.is_kernel and not chosen:
                arguments.append("block")
            elif _THREADS.fullmatch(name) and not value:
                arguments.append(self._number(name, 256))
            elif not (value or self._types.is_number(each.type)):
                arguments.append(name)
                self._notes.append(f"{name} is a {each.type}: write its value in its place")
            else:
                arguments.append(
                    self._number(name, value or ("false" if each.type == "bool" else 32))
                )
        return f"<{', '.join(arguments)}>" if arguments else ""

    def _argument(self, variable: Variable, unnamed: str) -> str:
        name, kind = variable.name or unnamed, self._types.resolved(variable.type)
        if re.fullmatch(r"cudaStream_t|CUstream", kind):
            return "stream"
        if re.match(r"(std|c10|torch|at)::optional\b", kind):
            self._notes.append(f"{name} is optional, and null leaves it out")
            return "null"
        if variable.indirections > 1:
            self._notes.append(f"{name} holds pointers: call a function that fills it from arrays")
            return "null"
        if variable.indirections or re.search(r"\bTensor\b|TensorAccessor", kind):
            self._arrays[name := self._name(name)] = variable
            self._dtypes[name] = self._types.element(kind) or self._tensor_dtype(
                variable.name or name
            )
            return name
        if vector := self._types.vector(kind):
            element, count = vector
            parts = (self._scalar(f"{name}_{axis}", element, "1") for axis in "xyzw"[:count])
            return f"[{', '.join(parts)}]"
        if fields := fields_of(self._unit, self._files, kind):
            values = (f"{each.name}: {self._field(each)}" for each in fields)
            return f"{{{', '.join(values)}}}"
        if dtype := self._types.dtype(kind):
            return self._scalar(name, dtype, variable.default)
        self._notes.append(f"{name} is a {kind}: give its value, or call a function that makes it")
        return "null"

    def _tensor_dtype(self, name: str) -> str | None:
        if dtype := tensor_dtype(self._function, name):
            return dtype
        element = tensor_element(self._function, name)
        return self._types.element(self._types.resolved(element)) if element else None

    def _field(self, field: Variable) -> str:
        """An array within a struct holds values, and is no pointer."""
        if not field.extents:
            return self._argument(field, "")
        self._notes.append(f"give the {' × '.join(field.extents)} values of {field.name}")
        return "[]"

    def _scalar(self, name: str, dtype: str, default: str | None) -> str:
        if number := re.fullmatch(r"(-?[\d.]+(?:e-?\d+)?)[fFuUlL]*|(true|false)", default or ""):
            return self._number(name, number[1] or number[2])
        if "int" not in dtype:
            return self._number(name, "false" if dtype == "bool" else 1.0)
        if _THREADS.fullmatch(name):
            return self._number(name, 256)
        return self._number(name, None if _SIZE_NAME.fullmatch(name) else 1)

    def _guess_roles(self) -> dict[str, str]:
        """From const, else from what the code writes, else from the names."""
        roles = dict.fromkeys(self._arrays, "in")
        free = {name: each.name or "" for name, each in self._arrays.items() if not each.constant}
        others = functions_of(self._unit, self._files)
        roles |= {name: role_in(self._function, own, others) for name, own in free.items() if own}
        returned = returned_tensors(self._function)
        if set(roles.values()) <= {"in"} and not returned:
            named = [name for name, own in free.items() if _OUTPUT_NAME.fullmatch(own)]
            outputs = free if len(free) < len(roles) else named or list(free)[-1:]
            roles |= dict.fromkeys(outputs, "out" if len(roles) > 1 else "inout")
        for each in returned:
            roles[result := self._name(each if len(returned) > 1 else "result")] = "out"
            if dtype := self._tensor_dtype(each):
                self._dtypes[result] = dtype
        return roles

    def yaml(self, name: str, module: str, sources: list[str]) -> str:
        sizes = [key for key, value in self._numbers.items() if value is None]
        sizes = sizes[:_MOST_EXTENTS] or [self._number("n", None)]
        size = _SIZES.get(max(len(sizes), *map(self._rank, self._roles), 0), _SMALL_SIZE)
        lines = [
            f"# {PROGRAM} {name}.yaml",
            "# Written from the function's signature. Each TODO marks a guess, or what is missing.",
            "",
            "# TODO: the parameters' values. Any of them can be set or swept on the command line.",
            *(f"{key}: {size if value is None else value}" for key, value in self._numbers.items()),
            *[f"block: {16 if self._is_2d else 256}"] * self._function.is_kernel,
            "",
            "# TODO: each array's shape, and its role: in, out, inout or scratch.",
            "arrays:",
            *(self._array(array, sizes) for array in self._roles),
            "",
            f"# TODO: write {module}.py, and uncomment this line. Until then runs are unchecked.",
            f"# reference: {module}.py:reference",
            "",
            f"source: {sources[0] if len(sources) == 1 else '[' + ', '.join(sources) + ']'}",
            *self._defines(),
            "launches:",
            *self._step(sizes),
            *(f"    # TODO: {note}" for note in self._notes),
            f"    args: [{', '.join(self._args)}]",
        ]
        return "\n".join(lines) + "\n"

    def _defines(self) -> list[str]:
        """Left as a comment, since a constant need not be one that may change."""
        constants = constants_of(_starting_at(self._function, self._unit), self._files)
        if not constants:
            return []
        return [
            "# To sweep a constant of the source, put a parameter in place of its value here.",
            f"# defines: {{{', '.join(f'{name}: {value}' for name, value in constants.items())}}}",
        ]

    def _rank(self, name: str) -> int:
        """0 for a pointer. A returned tensor is taken to be like the first array."""
        if name not in self._arrays:
            return max([2, *map(self._rank, list(self._arrays)[:1])])
        kind = self._types.resolved((array := self._arrays[name]).type)
        if rank := re.search(r"TensorAccessor\w*\s*<[^,]*,\s*(\d+)", kind):
            return int(rank[1])
        return tensor_rank(self._function, array.name or name) * ("Tensor" in kind)

    def _shape(self, name: str, sizes: list[str]) -> list[str]:
        named = {size.lower(): size for size in sizes}
        operand = re.fullmatch(r"(?:d_)?([abc])(?:_d|_ptr)?", name.lower())
        if operand and named.keys() == set("mnk"):
            return [named[size] for size in _PRODUCT[operand[1]]]
        rank = self._rank(name)
        return (sizes * rank)[:rank] or sizes

    def _array(self, name: str, sizes: list[str]) -> str:
        dtype = self._dtypes.get(name, next(iter(self._dtypes.values()), None))
        kind = self._types.resolved(self._arrays[name].type) if name in self._arrays else "Tensor"
        sizes = self._shape(name, sizes)
        if vector := self._types.vector(kind):
            sizes = [*sizes, str(vector[1])]
        fields = (
            f"dtype: {dtype or 'float32'}, shape: [{', '.join(sizes)}], role: {self._roles[name]}"
        )
        return f"  {name}: {{{fields}}}" + ("" if dtype else f" # TODO: the dtype of this {kind}")

    def _step(self, sizes: list[str]) -> list[str]:
        if not self._function.is_kernel:
            return [f"  - host: {_quoted(self._callee)}"]
        outputs = [name for name, role in self._roles.items() if role != "in"]
        sizes = self._shape(outputs[0], sizes) if outputs else sizes
        extents = [sizes[-1], sizes[-2:][0]] if self._is_2d else [" * ".join(sizes)]
        grid = ", ".join(f"ceil({extent} / block)" for extent in extents)
        lines = [
            f"  - kernel: {_quoted(self._callee)}",
            f"    grid: [{grid}] # TODO: up to 3 dimensions",
            f"    block: [{', '.join(['block'] * len(extents))}] # TODO: likewise",
        ]
        if {"extern", "__shared__"} <= self._words:
            lines.append(
                "    shared_bytes: 4 * block # TODO: the size of its extern __shared__ array"
            )
        if "this_grid" in self._words and re.search(
            r"grid\w*(\(\))?\.sync|sync\(grid", self._function.body
        ):
            lines.append("    cooperative: true # TODO: so the grid must fit on the device at once")
        if "__constant__" in self._words:
            lines.append("    # TODO: fill its constant memory, as in constants: {SYMBOL: ARRAY}")
        return lines

    def reference(self) -> str:
        inputs = [name for name, role in self._roles.items() if role != "out"]
        outputs = [name for name, role in self._roles.items() if role != "in"]
        scalars = [name for name in self._numbers if name in re.findall(r"\w+", str(self._args))]
        return _REFERENCE.format(
            advice=_ONLY_THE_PROBLEM if scalars else "",
            names=", ".join([*inputs, *scalars]),
            returns="the output" if len(outputs) == 1 else "a dict of the outputs, by name",
            outputs=", ".join(outputs),
        )
