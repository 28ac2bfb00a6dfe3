"""Finds a Python function, its arguments and its files, without running a user's file."""

import ast
import importlib
import importlib.util
import inspect
import os
import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.config.nodes import Node
from runner.plan.bundle import Bundle
from runner.plan.held import HeldFiles
from runner.plan.listed_files import listed_file, listed_paths
from runner.plan.names import PROBLEM, Names, Visible
from runner.records.errors import nearest
from runner.records.files import FileRef
from runner.records.recipe import Function

MAX_ALIASES = 20

Arguments = dict[str, bool]
"""Each argument's name, and whether it is required."""


@dataclass(frozen=True)
class Signature:
    module: str | None
    files: tuple[FileRef, ...]
    arguments: Arguments
    root: Path | None = None  # of `files`, if the function runs from a copy of them


class Signatures:
    """The functions of one sweep, each read once. Their files go into `bundle`."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.held = HeldFiles(bundle.files)
        self._trees: dict[Path, ast.Module] = {}
        self._found: dict[tuple[Path | str, str], Signature] = {}

    def function(
        self, node: Node, names: Names, offered: Collection[str], visible: Visible = PROBLEM
    ) -> Function:
        """`offered` is what it may ask for beside parameters and derived names."""
        node = names.resolve(node)
        name, signature = self.find(node)
        wants = []
        for argument, required in signature.arguments.items():
            if argument in offered:
                wants.append(argument)
            elif argument in names or argument in visible.indices:
                names.use(argument, node, visible)
                wants.append(argument)
            elif required:
                is_array = argument in names.arrays
                cause = "an array that it cannot be given" if is_array else "which is unknown"
                hint = nearest(argument, [*offered, *names.known])
                raise node.refusal(f"{name}() asks for '{argument}', {cause}. {hint}")
        return Function(
            origin=node.where,
            name=name,
            module=signature.module,
            files=self._with_listed(signature, node, names, visible),
            wants=tuple(wants),
        )

    def _with_listed(
        self, signature: Signature, node: Node, names: Names, visible: Visible
    ) -> tuple[FileRef, ...]:
        """Its own files and then those under `files:`, each where it lies among the others."""
        if not (paths := listed_paths(self.bundle, names, node, launches=visible.device)):
            return signature.files
        home = signature.root or paths[0].parent
        root = Path(os.path.commonpath([home, *(path.parent for path in paths)]))
        prefix = home.relative_to(root) if signature.root else Path()
        own = (FileRef((prefix / file.path).as_posix(), file.hash) for file in signature.files)
        listed = (listed_file(self.bundle, path, root, node) for path in paths)
        return tuple(dict.fromkeys([*own, *listed]))

    def find(self, node: Node) -> tuple[str, Signature]:
        if callable(given := node.held):
            name = getattr(getattr(given, "func", given), "__name__", type(given).__name__)
            return name, Signature(None, (self.held.function(node),), _arguments_of(given, node))
        home, _, name = (part.strip() for part in node.text().rpartition(":"))
        is_module = all(part.isidentifier() for part in home.split("."))
        if not name.isidentifier() or not (is_module or home.endswith(".py")):
            raise node.expected("a function, as FILE.py:NAME or package.module:NAME")
        key = node.find(home) if home.endswith(".py") else home
        if (key, name) not in self._found:
            self._found[key, name] = (
                self._in_file(key, name, node)
                if isinstance(key, Path)
                else self._in_module(key, name, node)
            )
        return name, self._found[key, name]

    def _in_file(self, path: Path, name: str, place: Node) -> Signature:
        arguments = self._arguments(path, name, path.parent, place)
        if arguments is None:
            body = self._tree(path, place).body
            defined = [node.name for node in _statements(body) if isinstance(node, ast.FunctionDef)]
            assigned = [
                t for n in _statements(body) if isinstance(n, ast.Assign) for t in n.targets
            ]
            hint = nearest(name, defined)
            if name in map(ast.unparse, assigned):
                hint = f"What '{name}' takes cannot be read from the file, so call it from a def"
            raise place.refusal(f"{path.name} has no 'def {name}'. {hint}")
        files = self._files(path, path.parent, path.parent, place)
        return Signature(None, files, arguments, root=path.parent)

    def _in_module(self, module: str, name: str, place: Node) -> Signature:
        try:
            spec = importlib.util.find_spec(module)
        except (ImportError, ValueError):
            spec = None
        if spec is None:
            raise place.refusal(f"there is no module '{module}'. A file is named FILE.py:{name}")
        path = Path(spec.origin or "")
        if path.suffix != ".py" or not path.is_file():
            return Signature(module, (), _inspect(module, name, place))
        root = path.parents[module.count(".") + (path.stem == "__init__")]
        arguments = self._arguments(path, name, root, place)
        if arguments is None:
            arguments = _inspect(module, name, place)
        return Signature(module, self._files(path, root, path.parent, place), arguments)

    def _tree(self, path: Path, place: Node) -> ast.Module:
        if path not in self._trees:
            try:
                with warnings.catch_warnings(action="ignore"):
                    self._trees[path] = ast.parse(self.bundle.read(path, place), path.name)
            except SyntaxError as error:
                line = f", line {error.lineno}" if error.lineno else ""
                raise place.refusal(f"{path.name}{line}: {error.msg}") from None
            except (ValueError, RecursionError, MemoryError) as error:
                raise place.refusal(f"{path.name} is not Python: {error}") from None
        return self._trees[path]

    def _arguments(
        self, path: Path, name: str, root: Path, place: Node, hops: int = 0
    ) -> Arguments | None:
        """Follows `name = other` and `from local import name` to a def or a lambda."""
        if hops > MAX_ALIASES:
            return None
        for node in reversed(list(_statements(self._tree(path, place).body))):
            match node:
                case ast.FunctionDef() if node.name == name:
                    return _declared(node.args, place)
                case ast.Assign([ast.Name(target)], ast.Lambda(args)) if target == name:
                    return _declared(args, place)
                case ast.Assign([ast.Name(target)], ast.Name(other)) if target == name:
                    return self._arguments(path, other, root, place, hops + 1)
                case ast.ImportFrom():
                    base = _import_base(node, path, root)
                    for alias in node.names:
                        if (alias.asname or alias.name) == name and (file := _module_file(base)):
                            return self._arguments(file, alias.name, root, place, hops + 1)
        return None

    def _files(self, main: Path, root: Path, within: Path, place: Node) -> tuple[FileRef, ...]:
        """The file, then the modules under `within` that it imports, directly or not."""
        paths = [main]
        for path in paths:
            for module in _imported(self._tree(path, place), path, root):
                for part in (*reversed(module.parents), module):
                    local = part != within and part.is_relative_to(within)
                    if local and (file := _module_file(part)) and file not in paths:
                        paths.append(file)
            if "site-packages" in root.parts and not main.is_relative_to(Path(__file__).parents[1]):
                paths = [main]  # another library's modules are many, and no user edits them
                break
        return tuple(self.bundle.code(path, root, place) for path in paths)


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Those that run on import."""
    for node in body:
        yield node
        if isinstance(node, ast.If | ast.Try | ast.With):
            yield from _statements([*getattr(node, "orelse", []), *node.body])


def _import_base(node: ast.ImportFrom, path: Path, root: Path) -> Path:
    base = path.parents[min(node.level, len(path.parents)) - 1] if node.level else root
    return base.joinpath(*(node.module or "").split("."))


def _imported(tree: ast.Module, path: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (root.joinpath(*alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (_import_base(node, path, root) / alias.name for alias in node.names)


def _module_file(module: Path) -> Path | None:
    return next(filter(Path.is_file, (module / "__init__.py", Path(f"{module}.py"))), None)


def _declared(args: ast.arguments, place: Node) -> Arguments:
    required = len(args.posonlyargs) + len(args.args) - len(args.defaults)
    if args.posonlyargs and required:
        raise place.refusal("its arguments are passed by name, so none can be positional-only")
    named = {arg.arg: i < required for i, arg in enumerate(args.args, len(args.posonlyargs))}
    keywords = zip(args.kwonlyargs, args.kw_defaults, strict=True)
    return named | {arg.arg: default is None for arg, default in keywords}


def _inspect(module: str, name: str, place: Node) -> Arguments:
    try:
        members = vars(importlib.import_module(module))
    except Exception as error:  # an import runs any code
        raise place.refusal(f"cannot import {module}: {error}") from None
    if name not in members:
        public = [key for key, value in members.items() if callable(value) and key[0] != "_"]
        raise place.refusal(f"{module} has no function '{name}'. {nearest(name, public)}")
    return _arguments_of(members[name], place)


def _arguments_of(function: Callable[..., object], place: Node) -> Arguments:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (ValueError, TypeError):  # a compiled function may have no signature
        parameters = None
    if (
        parameters is None
        or any(p.kind is p.POSITIONAL_ONLY and p.default is p.empty for p in parameters)
        or any(p.kind is p.VAR_POSITIONAL for p in parameters[:1])
    ):
        raise place.refusal("its arguments are passed by name. Call it from a def of your own")
    named = (p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    return {p.name: p.default is p.empty for p in named}
