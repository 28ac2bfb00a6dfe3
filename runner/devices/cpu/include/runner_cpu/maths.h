// What CUDA's maths library has beyond C's. The fast intrinsics are as exact as the slow ones.
#pragma once
#include <fenv.h>

namespace runner_cpu {

template <class T>
inline T smaller(T a, T b) {
  return a < b || b != b ? a : b;
}
template <class T>
inline T larger(T a, T b) {
  return a > b || b != b ? a : b;
}

// Exact at multiples of a half, where multiplying by pi first would not be.
inline double sin_pi(double x, int quarter_turns) {
  x = remainder(x, 2);
  const double halves = nearbyint(2 * x), angle = (x - halves / 2) * M_PI;
  const int quadrant = (x == x ? int(halves) : 0) + quarter_turns;
  const double value = quadrant & 1 ? cos(angle) : sin(angle);
  return quadrant & 2 ? 0 - value : value;
}

// A GPU's conversions saturate, and turn NaN into 0, or into the top bit where the source or the
// result has 64 bits.
template <class To, class From>
inline To saturated(From whole) {
  constexpr To top_bit = To(1ull << (8 * sizeof(To) - 1));
  constexpr To lowest = To(-1) < 0 ? top_bit : 0, highest = To(~lowest);
  if (whole != whole) return sizeof(From) == 8 || sizeof(To) == 8 ? top_bit : 0;
  // Hidden from g++, which would fold a limit into an address in shared memory and fail to link.
  To below = lowest, above = highest;
  asm("" : "+r"(below), "+r"(above));
  return whole <= From(lowest) ? below : whole >= From(highest) ? above : To(whole);
}

// The volatile copies keep the operation between the two changes of mode.
template <class T, class Operation>
inline auto rounded(int mode, Operation operation, T a, T b, T c) {
  volatile T x = a, y = b, z = c;
  fesetround(mode);
  volatile auto result = operation(x, y, z);
  fesetround(FE_TONEAREST);
  return result;
}

}  // namespace runner_cpu

#ifndef __RUNNER_PLAIN_CPP__
#define __RUNNER_FLOAT_EXTREMES(Result, A, B)                               \
  inline Result min(A a, B b) { return runner_cpu::smaller<Result>(a, b); } \
  inline Result max(A a, B b) { return runner_cpu::larger<Result>(a, b); }
__RUNNER_FLOAT_EXTREMES(float, float, float)
__RUNNER_FLOAT_EXTREMES(double, double, double)
__RUNNER_FLOAT_EXTREMES(double, float, double)
__RUNNER_FLOAT_EXTREMES(double, double, float)
#endif

// C linkage and noexcept, since some versions of the C library declare some of these too.
extern "C" {
#define __RUNNER_MATHS(T, f)                                                                \
  inline T rsqrt##f(T x) noexcept { return 1 / sqrt(double(x)); }                           \
  inline T rcbrt##f(T x) noexcept { return 1 / cbrt(double(x)); }                           \
  inline T sinpi##f(T x) noexcept { return runner_cpu::sin_pi(x, 0); }                      \
  inline T cospi##f(T x) noexcept { return runner_cpu::sin_pi(x, 1); }                      \
  inline void sincospi##f(T x, T* s, T* c) noexcept { *s = sinpi##f(x), *c = cospi##f(x); } \
  inline T rhypot##f(T x, T y) noexcept { return 1 / hypot(double(x), double(y)); }         \
  inline T norm3d##f(T x, T y, T z) noexcept { return hypot(hypot(double(x), y), z); }      \
  inline T norm4d##f(T x, T y, T z, T w) noexcept { return hypot(norm3d(x, y, z), w); }     \
  inline T rnorm3d##f(T x, T y, T z) noexcept { return 1 / norm3d(x, y, z); }               \
  inline T rnorm4d##f(T x, T y, T z, T w) noexcept { return 1 / norm4d(x, y, z, w); }       \
  inline T normcdf##f(T x) noexcept { return erfc(-x * M_SQRT1_2) / 2; }
__RUNNER_MATHS(double, )
__RUNNER_MATHS(float, f)

inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
// A GPU goes by way of the logarithm, so a negative base gives NaN.
inline float __powf(float x, float y) noexcept { return exp2(y * log2(double(x))); }
inline void __sincosf(float x, float* s, float* c) noexcept { sincosf(x, s, c); }
}

inline float rsqrt(float x) { return rsqrtf(x); }
inline float rcbrt(float x) { return rcbrtf(x); }
inline float sinpi(float x) { return sinpif(x); }
inline float cospi(float x) { return cospif(x); }
inline float normcdf(float x) { return normcdff(x); }
inline void sincos(float x, float* s, float* c) { sincosf(x, s, c); }
inline void sincospi(float x, float* s, float* c) { sincospif(x, s, c); }
template <class T, class = typename std::enable_if<std::is_integral<T>::value>::type>
inline double rsqrt(T x) {
  return rsqrt(double(x));
}

inline float fdividef(float x, float y) { return x / y; }
// A GPU multiplies by the reciprocal, which is flushed to zero where it would be subnormal.
inline float __fdividef(float x, float y) { return fabsf(y) > 0x1p126f ? x * (0 / y) : x / y; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }

// Templates, so that the rounding modes that a file does not use cost it nothing to compile.
#define __RUNNER_DIRECTED(name, mode, T, parameters, value, ...)                           \
  template <class = void>                                                                  \
  inline auto name parameters {                                                            \
    return runner_cpu::rounded<T>(mode, [](T x, T y, T z) { return value; }, __VA_ARGS__); \
  }
#define __RUNNER_ROUNDINGS(name, T, parameters, value, ...)                      \
  inline auto name##_rn parameters { return value; }                             \
  __RUNNER_DIRECTED(name##_rz, FE_TOWARDZERO, T, parameters, value, __VA_ARGS__) \
  __RUNNER_DIRECTED(name##_ru, FE_UPWARD, T, parameters, value, __VA_ARGS__)     \
  __RUNNER_DIRECTED(name##_rd, FE_DOWNWARD, T, parameters, value, __VA_ARGS__)
#define __RUNNER_ARITHMETIC(prefix, T)                           \
  __RUNNER_ROUNDINGS(prefix##add, T, (T x, T y), x + y, x, y, 0) \
  __RUNNER_ROUNDINGS(prefix##sub, T, (T x, T y), x - y, x, y, 0) \
  __RUNNER_ROUNDINGS(prefix##mul, T, (T x, T y), x* y, x, y, 0)  \
  __RUNNER_ROUNDINGS(prefix##div, T, (T x, T y), x / y, x, y, 0) \
  __RUNNER_ROUNDINGS(prefix##rcp, T, (T x), 1 / x, x, 0, 0)      \
  __RUNNER_ROUNDINGS(prefix##sqrt, T, (T x), sqrt(x), x, 0, 0)
__RUNNER_ARITHMETIC(__f, float)
__RUNNER_ARITHMETIC(__d, double)
__RUNNER_ROUNDINGS(__fmaf, float, (float x, float y, float z), fmaf(x, y, z), x, y, z)
__RUNNER_ROUNDINGS(__fma, double, (double x, double y, double z), fma(x, y, z), x, y, z)

#define __RUNNER_TO_FLOAT(name, From, To) __RUNNER_ROUNDINGS(name, From, (From x), To(x), x, 0, 0)
__RUNNER_TO_FLOAT(__double2float, double, float)
__RUNNER_TO_FLOAT(__int2float, int, float)
__RUNNER_TO_FLOAT(__uint2float, unsigned, float)
__RUNNER_TO_FLOAT(__ll2float, long long, float)
__RUNNER_TO_FLOAT(__ull2float, unsigned long long, float)
__RUNNER_TO_FLOAT(__ll2double, long long, double)
__RUNNER_TO_FLOAT(__ull2double, unsigned long long, double)
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }

#define __RUNNER_TO_INTEGER(name, From, To)                                       \
  inline To name##_rn(From x) { return runner_cpu::saturated<To>(nearbyint(x)); } \
  inline To name##_rz(From x) { return runner_cpu::saturated<To>(trunc(x)); }     \
  inline To name##_ru(From x) { return runner_cpu::saturated<To>(ceil(x)); }      \
  inline To name##_rd(From x) { return runner_cpu::saturated<To>(floor(x)); }
#define __RUNNER_TO_INTEGERS(prefix, From)           \
  __RUNNER_TO_INTEGER(prefix##2int, From, int)       \
  __RUNNER_TO_INTEGER(prefix##2uint, From, unsigned) \
  __RUNNER_TO_INTEGER(prefix##2ll, From, long long)  \
  __RUNNER_TO_INTEGER(prefix##2ull, From, unsigned long long)
__RUNNER_TO_INTEGERS(__float, float)
__RUNNER_TO_INTEGERS(__double, double)

#define __RUNNER_REINTERPRET(name, From, To)      \
  inline To name(From x) {                        \
    To result;                                    \
    __builtin_memcpy(&result, &x, sizeof result); \
    return result;                                \
  }
__RUNNER_REINTERPRET(__float_as_int, float, int)
__RUNNER_REINTERPRET(__float_as_uint, float, unsigned)
__RUNNER_REINTERPRET(__int_as_float, int, float)
__RUNNER_REINTERPRET(__uint_as_float, unsigned, float)
__RUNNER_REINTERPRET(__double_as_longlong, double, long long)
__RUNNER_REINTERPRET(__longlong_as_double, long long, double)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}
