"""Changes, line for line, the few pieces of CUDA that no macro can turn into C++."""

import re
from collections.abc import Callable, Collection

# Matched first and left alone, so that no rule applies inside them.
_OPAQUE = r"""//[^\n]*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"""
_ASM = r"\b(?:asm|__asm__|__asm)\b(?:\s*\b(?:volatile|__volatile__|__volatile)\b)?(?=\s*\()"
_EMPTY_ASM = re.compile(r'\s*\(\s*""\s*[:)]')
_BOUNDS = r"\b__launch_bounds__\s*\((?P<bounds>(?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)[^;{#]*\{"
_CONSTANT = r"(?:\bconst\s+(?:(?:static|__device__)\s+)*)?\b__constant__\b[^;=(*#]*[;=]"


def without_comments(text: str) -> str:
    return re.sub(_OPAQUE, lambda match: " " if match[0][0] == "/" else match[0], text)


def rewrite(text: str, filled: Collection[str]) -> str:
    """`filled` names the variables that the host will write to."""
    text = _replace(_ASM, _assembly, text)
    text = _replace(_BOUNDS, _launch_bounds, text)
    text = _replace(_CONSTANT, lambda match: _writable(match[0], filled), text)
    # A macro of this name would break the standard library's own attributes.
    return _replace(r"\b__noinline__\b", lambda match: " " * len(match[0]), text)


def _replace(pattern: str, change: Callable[[re.Match[str]], str], text: str) -> str:
    return re.sub(
        f"(?P<opaque>{_OPAQUE})|{pattern}", lambda match: match["opaque"] or change(match), text
    )


def _assembly(match: re.Match[str]) -> str:
    empty = _EMPTY_ASM.match(match.string, match.end())
    return ("__runner_empty_asm" if empty else "__runner_ptx") + "\n" * match[0].count("\n")


def _launch_bounds(match: re.Match[str]) -> str:
    bounds = " ".join(without_comments(match["bounds"]).replace("\\\n", " ").split())
    return f"{match[0]} __runner_bound({bounds});"


def _writable(declaration: str, filled: Collection[str]) -> str:
    """CUDA lets the host fill a `const __constant__` variable; C++ would fold it or refuse it."""
    if declaration.endswith(";") or any(word in filled for word in re.findall(r"\w+", declaration)):
        return re.sub(r"\bconst\b", "     ", declaration)
    return declaration
