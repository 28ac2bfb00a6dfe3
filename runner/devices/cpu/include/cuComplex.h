// Complex numbers as pairs of floats or doubles.
#pragma once

#define __RUNNER_COMPLEX(Complex, T, f)                                             \
  using Complex = T##2;                                                             \
  inline Complex make_##Complex(T real, T imaginary) { return {real, imaginary}; }  \
  inline T cuCreal##f(Complex z) { return z.x; }                                    \
  inline T cuCimag##f(Complex z) { return z.y; }                                    \
  inline T cuCabs##f(Complex z) { return hypot(z.x, z.y); }                         \
  inline Complex cuConj##f(Complex z) { return {z.x, -z.y}; }                       \
  inline Complex cuCadd##f(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; } \
  inline Complex cuCsub##f(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; } \
  inline Complex cuCmul##f(Complex a, Complex b) {                                  \
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};                          \
  }                                                                                 \
  inline Complex cuCfma##f(Complex a, Complex b, Complex c) {                       \
    return cuCadd##f(cuCmul##f(a, b), c);                                           \
  }                                                                                 \
  inline Complex cuCdiv##f(Complex a, Complex b) {                                  \
    const T size = cuCabs##f(b);                                                    \
    return cuCmul##f({a.x / size, a.y / size}, {b.x / size, -b.y / size});          \
  }
__RUNNER_COMPLEX(cuFloatComplex, float, f)
__RUNNER_COMPLEX(cuDoubleComplex, double, )

using cuComplex = cuFloatComplex;
inline cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {float(z.x), float(z.y)}; }
