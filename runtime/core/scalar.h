// The scalar functions that generated kernels call, written once for C and CUDA. NaN passes through all of
// them. Thresholds and slopes usually arrive as literals, so the tests on them cost nothing at run time.
#ifndef NETC_CORE_SCALAR_H
#define NETC_CORE_SCALAR_H

#include "elementary.h"

// Ints wrap.

NETC_SCALAR int32_t netc_int_add(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a + (uint32_t)b);
}

NETC_SCALAR int32_t netc_int_sub(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a - (uint32_t)b);
}

NETC_SCALAR int32_t netc_int_mul(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a * (uint32_t)b);
}

// A divisor of 0 is a fault that the caller raises; it must just not trap here.
NETC_SCALAR int32_t netc_int_floor_div(int32_t a, int32_t b) {
  if (b == 0 || b == -1)
    return netc_int_mul(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

NETC_SCALAR int32_t netc_int_mod(int32_t a, int32_t b) {
  return netc_int_sub(a, netc_int_mul(netc_int_floor_div(a, b), b));
}

NETC_SCALAR int32_t netc_int_minimum(int32_t a, int32_t b) {
  return a < b ? a : b;
}

NETC_SCALAR int32_t netc_int_maximum(int32_t a, int32_t b) {
  return a > b ? a : b;
}

NETC_SCALAR int32_t netc_int_clamp(int32_t x, int32_t low, int32_t high) {
  return netc_int_minimum(netc_int_maximum(x, low), high);
}

NETC_SCALAR int32_t netc_int_abs(int32_t x) {
  return x < 0 ? netc_int_sub(0, x) : x;
}

// Truncates, stops at the ends of the range, and gives 0 for NaN.
NETC_SCALAR int32_t netc_to_int(netc_real x) {
  const netc_real end = (netc_real)2147483648.0;
  int32_t within = (int32_t)(netc_abs(x) < end ? x : 0);
  return x >= end ? INT32_MAX : x <= -end ? INT32_MIN : within;
}

// Arithmetic.

NETC_SCALAR netc_real netc_floor(netc_real x) {
  return NETC_LIBM(floor)(x);
}

NETC_SCALAR netc_real netc_sqrt(netc_real x) {
  return NETC_LIBM(sqrt)(x);
}

NETC_SCALAR netc_real netc_mod(netc_real a, netc_real b) {
  netc_real rest = NETC_LIBM(fmod)(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Agrees with netc_mod, where floor(a / b) would not once the quotient has been rounded up to an integer.
NETC_SCALAR netc_real netc_floor_div(netc_real a, netc_real b) {
  netc_real rest = NETC_LIBM(fmod)(a, b), whole = NETC_LIBM(rint)((a - rest) / b);
  if (b == 0)
    return a / b;
  return rest != 0 && (rest < 0) != (b < 0) ? whole - 1 : whole;
}

NETC_SCALAR netc_real netc_minimum(netc_real a, netc_real b) {
  return b != b ? b : netc_at_most(a, b);
}

NETC_SCALAR netc_real netc_maximum(netc_real a, netc_real b) {
  return b != b ? b : netc_at_least(a, b);
}

NETC_SCALAR netc_real netc_clamp(netc_real x, netc_real low, netc_real high) {
  return netc_minimum(netc_maximum(x, low), high);
}

NETC_SCALAR int netc_is_finite(netc_real x) {
  return netc_abs(x) < (netc_real)INFINITY;
}

// Activations.

NETC_SCALAR netc_real netc_relu(netc_real x, netc_real slope) {
  if (slope == 0)
    return netc_at_least(x, 0);
  return x > 0 ? x : x * slope;
}

NETC_SCALAR netc_real netc_sigmoid(netc_real x) {
  return netc_quick_divide(1, 1 + netc_quick_exp(-x));
}

NETC_SCALAR netc_real netc_silu(netc_real x) {
  return netc_quick_divide(x, 1 + netc_quick_exp(-x));
}

NETC_SCALAR netc_real netc_softplus(netc_real x, netc_real threshold) {
  netc_real exact = netc_at_least(x, 0) + netc_small_log1p(netc_quick_exp(-netc_abs(x)));
  return threshold > 0 && x > threshold ? x : exact;
}

NETC_SCALAR netc_real netc_gelu(netc_real x) {
  return x * netc_normal_cdf(x);
}

// (1 + tanh(z)) / 2 is sigmoid(2 z), which keeps the negative tail.
NETC_SCALAR netc_real netc_gelu_tanh(netc_real x) {
  const netc_real linear = (netc_real)1.5957691216057308, cubic = (netc_real)(1.5957691216057308 * 0.044715);
  return x * netc_sigmoid(x * (linear + cubic * (x * x)));
}

NETC_SCALAR netc_real netc_elu(netc_real x, netc_real alpha) {
  netc_real below = alpha * netc_expm1(x);
  return x > 0 ? x : below;
}

NETC_SCALAR netc_real netc_hardswish(netc_real x) {
  return x * netc_saturate((x + 3) * (netc_real)(1.0 / 6));
}

// Mish is x times a gate, tanh(softplus(x)), and the gate is a ratio of quadratics in one exponential. A
// kernel that wants both mish and its slope computes the common part once.

typedef struct {
  netc_real gate, slope;
} netc_mish_parts;

#ifdef NETC_MIXED
// With u = e^-x the gate is (u + 1/2) / (u^2 + u + 1/2): seven GPU instructions for mish and nine for its
// slope, without a clamp. Below x = -44, where mish is under 1e-17, u^2 overflows and both become 0.
NETC_SCALAR netc_mish_parts netc_smooth_mish(netc_real x) {
  netc_real u = netc_quick_exp(-x), above = u + 0.5f, inverse = netc_quick_divide(1, u * u + above);
  netc_real gate = netc_saturate(above * inverse);
  netc_mish_parts parts = {gate, gate + (x - x * gate) * (gate + inverse / 2)};
  return parts;
}
#else
// With e = e^x the gate is (e^2 + 2 e) / (e^2 + 2 e + 2), which cancels nowhere, and is 1 from x = 22 on.
NETC_SCALAR netc_mish_parts netc_smooth_mish(netc_real x) {
  netc_real e = netc_capped_exp(x, 22), above = e * (e + 2), below = above + 2;
  netc_real gate = netc_quick_divide(above, below), inverse = netc_quick_divide(2, below);
#ifdef __CUDA_ARCH__
  gate = x < 22 ? gate : 1; // the quick quotient of equal numbers need not be 1
#endif
  netc_mish_parts parts = {gate, gate + netc_at_most(x, 22) * inverse * ((above - e) * inverse)};
  return parts;
}
#endif

NETC_SCALAR netc_mish_parts netc_thresholded_mish(netc_real x, netc_real threshold) {
  const netc_real harmless = sizeof(netc_real) == sizeof(float) ? 17 : 37; // e^-threshold is below rounding
  netc_mish_parts parts = netc_smooth_mish(x);
  if (threshold <= 0 || threshold >= harmless)
    return parts;
  netc_real e = netc_quick_exp(x), softplus = x > 0 ? x : e, gate = netc_tanh(softplus);
  netc_real slope = gate - x * ((1 - gate * gate) * netc_expm1(-softplus));
  parts.gate = netc_abs(x) > threshold ? gate : parts.gate;
  parts.slope = netc_abs(x) > threshold ? slope : parts.slope;
  return parts;
}

NETC_SCALAR netc_real netc_mish(netc_real x, netc_real threshold) {
  return x * netc_thresholded_mish(x, threshold).gate;
}

NETC_SCALAR netc_real netc_mish_slope(netc_real x, netc_real threshold) {
  return netc_thresholded_mish(x, threshold).slope;
}

// Random numbers are a function of two keys and a counter, in 32-bit arithmetic that vectorises.

// A bijection in which each bit of the input flips each bit of the result half of the time.
NETC_SCALAR uint32_t netc_mix(uint32_t bits) {
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
  return bits ^ (bits >> 16);
}

NETC_SCALAR int32_t netc_hash(int32_t a, int32_t b) {
  return (int32_t)netc_mix(netc_mix((uint32_t)a + 0x9e3779b9U) ^ (uint32_t)b);
}

// One of 2^23 evenly spaced values, strictly between 0 and 1, and the same in every precision. Both rounds
// depend on both keys, so that no stream is a shifted copy of another.
NETC_SCALAR netc_real netc_uniform(int32_t key, int32_t other_key, int32_t element) {
  int32_t bits = netc_hash(netc_int_add(element, netc_hash(key, other_key)), netc_hash(~other_key, key));
  return (netc_real)(int32_t)((uint32_t)bits >> 8 | 1) / 16777216;
}

#endif
