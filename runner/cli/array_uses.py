"""What a function's body shows about its arrays, for the guesses of `new --from`."""

import re
from collections.abc import Iterator, Sequence

from runner.devices.source.functions import Function, calls_to, split_outside_brackets

_MOST_CALLS = 4  # from a launcher down to the code that writes
_SEVERAL = r"(?:std::(?:make_|forward_as_)?(?:tuple|pair|vector|array|tie)[^({]*[({]|\{)(.*)"
_TORCH_DTYPES = {
    **{"Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64"},
    **{"Half": "float16", "Float": "float32", "Double": "float64"},
}
_TORCH_DTYPE = (
    r"(?:torch|at|c10)::(?:k|ScalarType::)"
    r"(Byte|Char|Short|Long|Half|Double|Bool|U?Int\d*|B?Float(?:\d+|8_e4m3fn|8_e5m2)?)\b"
)


def role_in(function: Function, name: str, others: Sequence[Function]) -> str:
    """By what it, or one of the `others` that it calls, does with that array."""
    roles = set(_roles(function, name, others, _MOST_CALLS))
    return next((role for role in ("inout", "out") if role in roles), "in")


def _roles(function: Function, name: str, others: Sequence[Function], depth: int) -> Iterator[str]:
    body = function.body
    element = rf"\b{name}\s*(?:\[(?:[^\[\]]|\[[^\[\]]*\])*\]\s*)+\)?\s*"
    store = rf"(?:{element}|\*\s*{name}\s*)=(?!=)"
    update = rf"{element}[-+*/|&^]=|atomic\w+\s*\(\s*&?\s*\(?{name}\b"
    if change := re.search(f"(?P<store>{store})|{update}", body):
        so_far = body[: change.start()] + body[change.end() :].partition(";")[0]
        yield "out" if change["store"] and not re.search(element, so_far) else "inout"
    passed = re.compile(
        rf"(?:\w+_cast\s*<.*>\s*\(|\([^()]*\)|&)?\s*{name}\b(?!\.(?!\w*_(ptr|acc)))"
    )
    for callee in others if depth else ():
        parameters = {
            parameter.name
            for arguments in calls_to(callee, body)
            for argument, parameter in zip(arguments, callee.parameters, strict=False)
            if passed.match(argument) and not parameter.constant
        }
        for own in filter(None, parameters):
            yield from _roles(callee, own, others, depth - 1)


def returned_tensors(function: Function) -> list[str]:
    """The new ones in its last `return`, in order. One without a name is named by its place."""
    if not re.search(r"\bTensor\b", function.returns):
        return []
    last = ["", *re.findall(r"\breturn\b([^;]*);", function.body)][-1].strip()
    several = re.fullmatch(_SEVERAL, last, re.DOTALL)
    parts = split_outside_brackets(several[1], ",") if several else [last]
    named = (re.fullmatch(r"(?:std::move\()?([A-Za-z_]\w*)\)?", part) for part in parts)
    names = [found[1] if found else f"result{place}" for place, found in enumerate(named, 1)]
    return [name for name in names if all(name != each.name for each in function.parameters)]


def tensor_dtype(function: Function, name: str) -> str | None:
    """The one that the function checks that tensor for, or makes it with."""
    checked = r",|\.(?:dtype|scalar_type|options)[\w().]*\s*[=!]="
    made = r"=\s*(?:torch|at)::[^;]*?"
    if match := re.search(rf"\b{name}\s*(?:{checked}|{made})[\s(]*{_TORCH_DTYPE}", function.body):
        return _TORCH_DTYPES.get(match[1], match[1].lower())
    return None


def tensor_element(function: Function, name: str) -> str | None:
    """The C++ type as which the function takes that tensor's data."""
    typed = rf"\b{name}\.(?:\w*data_ptr|packed_accessor\d*)\s*<([\w: ]+)"
    cast = rf"[<(](?:const )?([\w: ]+)\*\s*(?:>\s*\(|\))\s*{name}\.\w*data_ptr"
    match = re.search(f"{typed}|{cast}", function.body)
    return (match[1] or match[2]).strip() if match else None


def tensor_rank(function: Function, name: str) -> int:
    """A matrix, unless the function asks for a later dimension."""
    return max([2, *(int(n) + 1 for n in re.findall(rf"\b{name}\.size\((\d)\)", function.body))])
