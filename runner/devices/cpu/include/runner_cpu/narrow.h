// Rounding to, and widening from, the 16-bit floating-point formats.
#pragma once

namespace runner_cpu {

template <int exponent_bits>
struct Narrow {
  static constexpr int FRACTION_BITS = 15 - exponent_bits, BIAS = (1 << (exponent_bits - 1)) - 1;
  static constexpr unsigned SIGN = 0x8000, INFINITE = SIGN - (1 << FRACTION_BITS), INVALID = 0x7fff;

  // To the nearest, and in one step: going through float would round twice.
  static unsigned short from(double value) {
    const uint64_t bits = __double_as_longlong(value), sign = bits >> 48 & SIGN;
    const int exponent = int(bits >> 52 & 0x7ff) - 1023 + BIAS;
    if (value != value) return INVALID;
    if (exponent > 2 * BIAS) return sign | INFINITE;
    if (exponent < -FRACTION_BITS) return sign;
    const int shift = 52 - FRACTION_BITS + (exponent < 1 ? 1 - exponent : 0);
    const uint64_t digits = (bits & ((1ull << 52) - 1)) | 1ull << 52;
    const uint64_t rounded = (digits + (1ull << (shift - 1)) - 1 + (digits >> shift & 1)) >> shift;
    return sign | (rounded + (exponent < 1 ? 0 : (exponent - 1) << FRACTION_BITS));
  }

  static float widen(unsigned bits) {
    if (exponent_bits == 8) return __uint_as_float(bits << 16);
    const unsigned sign = (bits & SIGN) << 16, rest = bits & ~SIGN, moved = rest << 13;
    if (rest >= INFINITE) return __uint_as_float(sign | 0x7f800000 | moved);
    const float size =
        rest >> FRACTION_BITS ? __uint_as_float(moved + (112 << 23)) : rest * 0x1p-24f;
    return __uint_as_float(sign | __float_as_uint(size));
  }
};

}  // namespace runner_cpu
