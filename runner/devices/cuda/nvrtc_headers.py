"""The parts of the standard library that device code uses, which NVRTC does not have."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

FOLDER = "runner-standard"

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}
_MACROS = {
    "CHAR_BIT": "8",
    "CHAR_MIN": "(-128)",
    "CHAR_MAX": "127",
    "SIZE_MAX": "0xffffffffffffffffUL",
    "INFINITY": "__builtin_bit_cast(float, 0x7f800000)",
    "HUGE_VALF": "__builtin_bit_cast(float, 0x7f800000)",
    "HUGE_VAL": "__builtin_bit_cast(double, 0x7ff0000000000000LL)",
    "NAN": "__builtin_bit_cast(float, 0x7fc00000)",
    "FLT_MAX": "3.402823466e+38F",
    "FLT_MIN": "1.175494351e-38F",
    "FLT_EPSILON": "1.192092896e-7F",
    "DBL_MAX": "1.7976931348623157e+308",
    "DBL_MIN": "2.2250738585072014e-308",
    "DBL_EPSILON": "2.2204460492503131e-16",
    "M_E": math.e,
    "M_LOG2E": math.log2(math.e),
    "M_LOG10E": math.log10(math.e),
    "M_LN2": math.log(2),
    "M_LN10": math.log(10),
    "M_PI": math.pi,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 1 / math.pi,
    "M_2_PI": 2 / math.pi,
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
}
_RANGES = {
    8: (("SCHAR", "UCHAR"), ("INT8", "UINT8")),
    16: (("SHRT", "USHRT"), ("INT16", "UINT16")),
    32: (("INT", "UINT"), ("INT32", "UINT32")),
    64: (("LONG", "ULONG"), ("LLONG", "ULLONG"), ("INT64", "UINT64")),
}
_BUILT_IN = (
    "size_t ptrdiff_t intptr_t uintptr_t printf memcpy memset abs fabs min max fmin fmax fma fmod "
    "sqrt cbrt hypot pow exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 "
    "sinh cosh tanh erf erfc floor ceil round trunc rint copysign isnan isinf isfinite signbit"
)
_COVERED = (
    "assert.h cassert cfloat climits cmath cstddef cstdint cstdio cstdlib cstring float.h "
    "inttypes.h limits.h math.h stddef.h stdint.h stdio.h stdlib.h string.h"
)
# These may lie beside CUDA's own headers, but NVRTC cannot read them: empty ones take their place.
_HOST_ONLY = re.compile(
    rb".(thrust/(?!complex|functional|pair|swap|tuple)\w+\.h|nvtx3/\w+\.h(?:pp)?"
    rb"|(?:cublas|cudnn|cusolver|cusparse|nvml|nvTools|cuda_profiler|cuda_gl)\w*\.h|cu(?:da|rand)\.h)."
)
_FROM_LIBCUDACXX = ("array", "complex", "limits", "tuple", "type_traits", "utility")


def lay_out(folder: Path, included: Iterable[bytes]) -> str:
    """Writes the headers under `FOLDER`, and returns what nvcc would declare unasked."""
    (folder / FOLDER).mkdir(exist_ok=True)
    for name in _COVERED.split():
        (folder / FOLDER / name).touch()
    for match in filter(None, map(_HOST_ONLY.fullmatch, included)):
        path = folder / FOLDER / match[1].decode()
        path.parent.mkdir(exist_ok=True)
        path.touch()
    for name in _FROM_LIBCUDACXX:
        (folder / FOLDER / name).write_text(
            f"#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        )
    (folder / FOLDER / "basics.h").write_text(_basics())
    return f'#include "{FOLDER}/basics.h"\n'


def _basics() -> str:
    lines = ["#pragma nv_diag_suppress 47  // libraries define some of these macros again"]
    lines += ["typedef long long intptr_t;", "typedef unsigned long long uintptr_t;"]
    lines += [f"typedef unsigned {name} u{name};" for name in ("short", "int", "long")]
    macros, names = dict(_MACROS), _BUILT_IN.split()
    for bits, name in _INTEGERS.items():
        lines += [f"typedef signed {name} int{bits}_t;", f"typedef unsigned {name} uint{bits}_t;"]
        names += [f"int{bits}_t", f"uint{bits}_t"]
        for signed, unsigned in _RANGES[bits]:
            macros[f"{signed}_MAX"] = str(2 ** (bits - 1) - 1)
            macros[f"{signed}_MIN"] = f"(-{signed}_MAX - 1)"
            macros[f"{unsigned}_MAX"] = f"{2**bits - 1}{'U' if bits >= 32 else ''}"
    lines += [f"#define {name} {value}" for name, value in macros.items()]
    lines += ["namespace std {", *(f"using ::{name};" for name in names), "}\n"]
    return "\n".join(lines)
