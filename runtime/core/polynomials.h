// Single-precision elementary functions without branches or tables, so that a loop over them vectorises.
// They are good to a few units in the last place. Coefficients that are not fractions are minimax fits.
// This is the CPU's part of elementary.h, which includes it.
#ifndef NETC_CORE_POLYNOMIALS_H
#define NETC_CORE_POLYNOMIALS_H

#include <stdbool.h>

#define NETC_LN2_HIGH 0.693359375f // short, so that its multiples are exact
#define NETC_LN2_LOW (-2.12194440e-4f)

NETC_SCALAR uint32_t netc_float_bits(float x) {
  uint32_t bits;
  __builtin_memcpy(&bits, &x, sizeof bits);
  return bits;
}

NETC_SCALAR float netc_float_of_bits(uint32_t bits) {
  float x;
  __builtin_memcpy(&x, &bits, sizeof x);
  return x;
}

NETC_SCALAR uint64_t netc_double_bits(double x) {
  uint64_t bits;
  __builtin_memcpy(&bits, &x, sizeof bits);
  return bits;
}

NETC_SCALAR double netc_double_of_bits(uint64_t bits) {
  double x;
  __builtin_memcpy(&x, &bits, sizeof x);
  return x;
}

// Clamps to limits on either side of 0, and gives one of them for NaN. It compares bits, because GCC splits
// the code after a comparison of floats into cases, and then computes and blends them all.
NETC_SCALAR float netc_confine(float x, float low, float high) {
  int32_t bits = (int32_t)netc_float_bits(x), top = (int32_t)netc_float_bits(high);
  uint32_t capped = (uint32_t)(bits < top ? bits : top), bottom = netc_float_bits(low);
  return netc_float_of_bits(capped < bottom ? capped : bottom);
}

NETC_SCALAR float netc_unless_nan(float x, float result) {
  return netc_float_of_bits(netc_float_bits(result) | -(uint32_t)(x != x));
}

// Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits. The 127 is the exponent's bias.
#define NETC_ROUNDER (12582912.0f + 127)
#define NETC_DOUBLE_ROUNDER 6755399441055744.0 // 1.5 * 2^52

// For the n in `rounded`, from -127, which gives 0, to 128, which gives infinity: 2^n.
NETC_SCALAR float netc_power_of_two(float rounded) {
  return netc_float_of_bits(netc_float_bits(rounded) << 23);
}

// x - n ln 2, which is at most ln 2 / 2 either way.
NETC_SCALAR float netc_exp_remainder(float x, float rounded) {
  float n = rounded - NETC_ROUNDER;
  return x - n * NETC_LN2_HIGH - n * NETC_LN2_LOW;
}

// (e^r - 1) / r, for such a remainder.
NETC_SCALAR float netc_exp_series(float r) {
  return 1 + r * (0.5f + r * (0.16666543f + r * (0.0416672023f + r * (0.00836660051f + r * 0.00138825189f))));
}

// Gives 0 below e^-87.6 and infinity above e^88.3, a little before single precision must.
NETC_SCALAR float netc_capped_exp(float x, float cap) {
  x = netc_confine(x, -88, cap);
  float rounded = x * NETC_LOG2_E + NETC_ROUNDER, r = netc_exp_remainder(x, rounded);
  return (1 + r * netc_exp_series(r)) * netc_power_of_two(rounded);
}

NETC_SCALAR float netc_quick_exp(float x) {
  return netc_unless_nan(x, netc_capped_exp(x, 89));
}

// Scales in two halves, to reach the subnormal numbers and the largest ones.
NETC_SCALAR float netc_exp(float x) {
  x = netc_unless_nan(x, netc_confine(x, -104, 89));
  float rounded = x * NETC_LOG2_E + NETC_ROUNDER, r = netc_exp_remainder(x, rounded);
  float half = x * (NETC_LOG2_E / 2) + NETC_ROUNDER, rest = rounded - half + NETC_ROUNDER;
  uint32_t vanishes = -(uint32_t)(x <= -104); // as under a mask; an underflow would be slow
  float last_scale = netc_float_of_bits(netc_float_bits(netc_power_of_two(rest)) & ~vanishes);
  return (1 + r * netc_exp_series(r)) * netc_power_of_two(half) * last_scale;
}

// Works with half of the scale, which is finite wherever the result is.
NETC_SCALAR float netc_expm1(float x) {
  x = netc_unless_nan(x, netc_confine(x, -20, 89));
  float rounded = x * NETC_LOG2_E + NETC_ROUNDER, r = netc_exp_remainder(x, rounded);
  float half_scale = netc_power_of_two(rounded - 1);
  return 2 * (half_scale * r * netc_exp_series(r) + (half_scale - 0.5f));
}

NETC_SCALAR float netc_tanh(float x) {
  x = 2 * netc_unless_nan(x, netc_confine(x, -10, 10));
  float rounded = x * NETC_LOG2_E + NETC_ROUNDER, r = netc_exp_remainder(x, rounded);
  float scale = netc_power_of_two(rounded), grown = scale * r * netc_exp_series(r) + (scale - 1);
  return grown / (grown + 2);
}

// log(1 + x) from -0.5 to 1, as the series of 2 atanh(x / (2 + x)).
NETC_SCALAR float netc_small_log1p(float x) {
  float s = x / (1 + x / 2), z = s * s / 4;
  float tail = 1.0f / 7 + z * (1.0f / 9 + z * (1.0f / 11 + z * (1.0f / 13)));
  return s + s * z * (1.0f / 3 + z * (1.0f / 5 + z * tail));
}

NETC_SCALAR float netc_log(float x) {
  float lift = x < 1e-30f ? 24.0f : 0.0f; // out of the subnormal numbers
  uint32_t bits = netc_float_bits(x * netc_power_of_two(lift + NETC_ROUNDER));
  uint32_t exponent = (bits - netc_float_bits(NETC_SQRT_HALF)) & 0xff800000U;
  float n = (float)(int32_t)exponent / 8388608 - lift, mantissa = netc_float_of_bits(bits - exponent);
  float result = netc_small_log1p(mantissa - 1) + n * NETC_LN2_LOW + n * NETC_LN2_HIGH;
  result = x < INFINITY ? result : x;
  result = x == 0 ? -INFINITY : result;
  return x < 0 ? NAN : result;
}

// To about 1e-12, for a positive normal x.
NETC_SCALAR double netc_wide_log2(double x) {
  uint64_t exponent = (netc_double_bits(x) + netc_double_bits(1) - netc_double_bits(NETC_SQRT_HALF)) >> 52;
  double n =
      netc_double_of_bits(netc_double_bits(NETC_DOUBLE_ROUNDER) + exponent) - (NETC_DOUBLE_ROUNDER + 1023);
  double mantissa = netc_double_of_bits(netc_double_bits(x) + netc_double_bits(1) - (exponent << 52));
  double s = (mantissa - 1) / (mantissa + 1), z = s * s, tail = 1.0 / 9 + z * (1.0 / 11 + z * (1.0 / 13));
  return n + 2.8853900817779268 * s * (1 + z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * tail))));
}

// To 3e-10, for an x from -1000 to 1000.
NETC_SCALAR double netc_wide_exp2(double x) {
  double rounded = x + (NETC_DOUBLE_ROUNDER + 1023),
         r = (x - (rounded - (NETC_DOUBLE_ROUNDER + 1023))) * 0.6931471805599453;
  double tail = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320)));
  double series = 1 + r * (1 + r * (1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * tail))));
  return series * netc_double_of_bits(netc_double_bits(rounded) << 52);
}

// It works in double precision, so a power that a float can hold is exact. The special cases are C's.
NETC_SCALAR float netc_pow(float x, float y) {
  float size = netc_abs(x), power = netc_confine(y, -1e18f, 1e18f);
  double exponent = power * netc_wide_log2(size);
  float result = (float)netc_wide_exp2(copysign(fabs(exponent) < 200 ? exponent : 200, exponent));
  float extreme = (size == 0) == (y < 0) ? INFINITY : 0;
  bool is_extreme = (size == 0) | (size == INFINITY), is_whole = floorf(power) == power;
  result = is_extreme ? extreme : result;
  result = (is_whole & (floorf(power / 2) != power / 2)) ? copysignf(result, x) : result;
  result = ((x != x) | (y != y) | ((x < 0) & !is_whole & !is_extreme)) ? NAN : result;
  return ((x == 1) | (y == 0)) ? 1 : result;
}

// sin(x + phase * pi). The reduction is in double precision: exact to 1e15 with fused multiply-adds, and to
// 1e8 without. Further out, where floats are many turns apart, the result is only sure to be in [-1, 1].
NETC_SCALAR float netc_shifted_sine(float x, double phase) {
  double rounded = x * 0.31830988618379067 + phase + NETC_DOUBLE_ROUNDER;
  double turns = rounded - NETC_DOUBLE_ROUNDER - phase;
  double reduced = x - turns * 3.141592653589793 - turns * 1.2246467991473532e-16;
  reduced = netc_double_of_bits(netc_double_bits(reduced) ^ netc_double_bits(rounded) << 63);
  float r = netc_confine((float)reduced, -1.57079637f, 1.57079637f), z = r * r;
  float sine =
      r + r * z * (-0.166666595f + z * (0.00833306621f + z * (-0.000198096001f + z * 2.60577403e-6f)));
  return netc_unless_nan(x - x, netc_confine(sine, -1, 1));
}

NETC_SCALAR float netc_sin(float x) {
  return netc_shifted_sine(x, 0);
}

NETC_SCALAR float netc_cos(float x) {
  return netc_shifted_sine(x, 0.5);
}

// log(erfc(x)) for x >= 0. Past 4, where erfc is under 2e-8, it goes on as a straight line.
NETC_SCALAR float netc_log_erfc(float x) {
  float a = netc_confine(x, -4, 4);
  float tail = 1.05409168e-4f +
               a * (1.39392431e-3f + a * (-4.84185999e-4f + a * (7.72364927e-5f - a * 4.96055475e-6f)));
  return -x * (1.12837921f + a * (0.636616698f + a * (0.102809383f + a * (-0.0192870601f + a * tail))));
}

NETC_SCALAR float netc_erf(float x) {
  return copysignf(netc_expm1(netc_log_erfc(netc_abs(x))), x);
}

NETC_SCALAR float netc_normal_cdf(float x) {
  float tail = netc_quick_exp(netc_log_erfc(netc_abs(x) * NETC_SQRT_HALF)) / 2;
  return x < 0 ? tail : 1 - tail;
}

#endif
