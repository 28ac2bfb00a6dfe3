"""A kernel's parameter types as the compiler sees them: C++ encodes each, Python decodes it."""

from collections.abc import Iterable

from runner.devices.binary import Parameter
from runner.records.recipe import DType

# A code is the parameter's size << 8, plus 128 for a pointer, plus an index into this table.
_DTYPES: tuple[DType | None, ...] = (
    *(None, "bool", "float16", "bfloat16", "float32", "float64"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
)
_POINTER = 128
_SIZE_SHIFT = 8

# It keeps to C++11, since users choose the standard, and must come before their macros.
HEADER = """\
struct __half;
struct __nv_bfloat16;
#if defined(__NVCC__) || defined(__CUDACC_RTC__)
#define RUNNER_ANYWHERE __host__ __device__
#else
#define RUNNER_ANYWHERE
#endif
namespace runner_signature {
template <unsigned V> struct Is { static constexpr unsigned value = V; };
template <class T> struct Integer
    : Is<(T(-1) < T(1) ? 6 : 10) + (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4)> {};

template <class T> struct Kind;
template <class T, bool = __is_enum(T)> struct Other : Is<0> {};
template <class T> struct Other<T, true> : Kind<__underlying_type(T)> {};
template <class T> struct Kind : Other<T> {};
template <> struct Kind<bool> : Is<1> {};
template <> struct Kind<__half> : Is<2> {};
template <> struct Kind<__nv_bfloat16> : Is<3> {};
template <> struct Kind<float> : Is<4> {};
template <> struct Kind<double> : Is<5> {};
template <> struct Kind<char> : Integer<signed char> {};
template <> struct Kind<signed char> : Integer<signed char> {};
template <> struct Kind<short> : Integer<short> {};
template <> struct Kind<int> : Integer<int> {};
template <> struct Kind<long> : Integer<long> {};
template <> struct Kind<long long> : Integer<long long> {};
template <> struct Kind<unsigned char> : Integer<unsigned char> {};
template <> struct Kind<unsigned short> : Integer<unsigned short> {};
template <> struct Kind<unsigned> : Integer<unsigned> {};
template <> struct Kind<unsigned long> : Integer<unsigned long> {};
template <> struct Kind<unsigned long long> : Integer<unsigned long long> {};

template <class T> struct Element : Kind<T> {};
template <class T> struct Element<const volatile T> : Kind<T> {};
template <class T> struct Target : Element<const volatile T> {};
template <class T, decltype(sizeof(0)) N> struct Target<T[N]> : Target<T> {};

template <class T> struct Code : Is<(sizeof(T) << 8) + Kind<T>::value> {};
template <class T> struct Code<T*> : Is<(sizeof(T*) << 8) + 128 + Target<T>::value> {};
template <class T> struct Code<T* __restrict__> : Code<T*> {};

RUNNER_ANYWHERE constexpr unsigned pick(int) { return 0; }
template <class... Rest>
RUNNER_ANYWHERE constexpr unsigned pick(int i, unsigned first, Rest... rest) {
  return i == 0 ? first : pick(i - 1, rest...);
}

template <unsigned... V> struct Codes {};
template <class Kernel> struct Of;
template <class... A> struct Of<void (*)(A...)> {
  typedef Codes<Code<A>::value...> codes;
  static constexpr int count = sizeof...(A);
  RUNNER_ANYWHERE static constexpr unsigned code(int i) { return pick(i, Code<A>::value...); }
};
#ifdef __cpp_noexcept_function_type
template <class... A> struct Of<void (*)(A...) noexcept> : Of<void (*)(A...)> {};
#endif
}
"""


def parameters_of(codes: Iterable[int]) -> tuple[Parameter, ...]:
    """Decodes `runner_signature::Of<decltype(&kernel)>::code(i)` for each `i` below `count`."""
    return tuple(
        Parameter(
            pointer=bool(code & _POINTER), dtype=_DTYPES[code % _POINTER], size=code >> _SIZE_SHIFT
        )
        for code in codes
    )
