// The tests of runtime/core/scalar.h. Each precision includes them in a file of its own, having defined
// SCALAR_TEST(name), which names its suite, and TOLERANCE.
#include "core/scalar.h"
#include "harness.h"

#include <float.h>
#include <stdbool.h>
#include <stdio.h>

typedef long double Exact;

#define LARGEST ((netc_real)(sizeof(netc_real) == sizeof(float) ? FLT_MAX : DBL_MAX))

// The error is relative to the right value, or to `scale` where that is larger.
static bool is_close(netc_real got, Exact right, Exact scale) {
  return got == (netc_real)right || fabsl(got - right) <= TOLERANCE * fmaxl(fabsl(right), scale);
}

// Compares two expressions in `x` across a range, and on small numbers within it. NaN must pass.
#define SWEEP(low, high, scale, got, right)                                                                  \
  do {                                                                                                       \
    int misses = 0;                                                                                          \
    for (int at = 0; at <= 4000; at++) {                                                                     \
      netc_real x = (netc_real)(((low) + ((Exact)(high) - (low)) * at / 4000) * (at % 4 == 1 ? 1e-4 : 1));   \
      if (!is_close(got, right, scale) && !misses++)                                                         \
        printf("%s at %.9g is %.17g, not %.17Lg\n", #got, x, got, (Exact)(right));                           \
    }                                                                                                        \
    netc_real x = NAN;                                                                                       \
    CU_ASSERT(misses == 0 && isnan(got));                                                                    \
  } while (0)

static Exact softplus(Exact x, Exact threshold) {
  if (threshold > 0 && fabsl(x) > threshold)
    return x > 0 ? x : expl(x);
  return log1pl(expl(x));
}

static Exact mish_slope(Exact x, Exact threshold) {
  Exact gate = tanhl(softplus(x, threshold));
  return gate - x * (1 - gate * gate) * expm1l(-softplus(x, threshold));
}

static Exact sigmoid(Exact x) {
  return 1 / (1 + expl(-x));
}

SCALAR_TEST(exponentials_and_logarithms) {
  SWEEP(-87, 88.72, 0, netc_exp(x), expl(x));
  SWEEP(-200, -87, FLT_MIN, netc_exp(x), expl(x));
  SWEEP(-100, 88.72, 0, netc_expm1(x), expm1l(x));
  SWEEP(-2, 2, 0, netc_expm1(x), expm1l(x));
  SWEEP(0, 3, 0, netc_log(x), logl(x));
  SWEEP(0, 1e-38, 0, netc_log(x), logl(x));
  SWEEP(1, 3e38, 0, netc_log(x), logl(x));
  CU_ASSERT(isinf(netc_exp(1000)) && netc_exp(-INFINITY) == 0 && netc_exp(0) == 1);
  CU_ASSERT(isinf(netc_expm1(INFINITY)) && netc_expm1(-INFINITY) == -1);
  CU_ASSERT(isnan(netc_log(-1)) && isinf(netc_log(INFINITY)) && netc_log(1) == 0);
}

SCALAR_TEST(powers) {
  SWEEP(0, 50, 0, netc_pow(x, 2.375), powl(x, 2.375));
  SWEEP(-9, 9, 0, netc_pow(x, -3), powl(x, -3));
  SWEEP(-200, 200, 0, netc_pow(1.40625, x), powl(1.40625, x));
  SWEEP(0, 1e-38, 0, netc_pow(x, 0.25), powl(x, 0.25));
  CU_ASSERT(netc_pow(3, 5) == 243 && netc_pow(-2, 127) == -0x1p127 && netc_pow(49, 0.5) == 7);
  const netc_real edges[] = {0, 0.25, 1, 2, 3, 1e10, LARGEST, INFINITY, NAN};
  for (int at = 0; at < 18 * 18; at++) {
    netc_real x = at % 2 ? -edges[at / 2 % 9] : edges[at / 2 % 9],
              y = at / 18 % 2 ? -edges[at / 36] : edges[at / 36];
    netc_real got = netc_pow(x, y), right = (netc_real)powl(x, y);
    CU_ASSERT(isnan(right) ? isnan(got) : is_close(got, right, 0) && !signbit(got) == !signbit(right));
  }
}

SCALAR_TEST(waves_and_erf) {
  SWEEP(-10, 10, 0, netc_sin(x), sinl(x));
  SWEEP(-10, 10, 0, netc_cos(x), cosl(x));
  SWEEP(-1e7, 1e7, 0.1, netc_sin(x), sinl(x));
  SWEEP(-7, 7, 0, netc_erf(x), erfl(x));
  CU_ASSERT(isnan(netc_sin(INFINITY)) && netc_abs(netc_cos(LARGEST)) <= 1 && netc_erf(-INFINITY) == -1);
}

SCALAR_TEST(activations) {
  SWEEP(-12, 12, 0, netc_tanh(x), tanhl(x));
  SWEEP(-80, 80, 0, netc_sigmoid(x), sigmoid(x));
  SWEEP(-80, 80, 0, netc_silu(x), x * sigmoid(x));
  SWEEP(-80, 80, 0, netc_softplus(x, 0), softplus(x, 0));
  SWEEP(-5, 5, 0, netc_softplus(x, 1), x > 1 ? x : softplus(x, 0));
  SWEEP(-9, 9, fabsl(x), netc_gelu(x), x * erfcl(-x / sqrtl(2)) / 2);
  SWEEP(-9, 9, fabsl(x), netc_gelu_tanh(x), x * sigmoid(sqrtl(8 / acosl(-1)) * (x + 0.044715L * x * x * x)));
  SWEEP(-9, 9, 0, netc_elu(x, 2), x > 0 ? x : 2 * expm1l(x));
  SWEEP(-9, 9, 0, netc_hardswish(x), x * fminl(fmaxl(x + 3.0L, 0), 6) / 6);
  SWEEP(-9, 9, 0, netc_relu(x, 0), fmaxl(x, 0));
  SWEEP(-9, 9, 0, netc_relu(x, 0.5), x > 0 ? x : x / 2);
  CU_ASSERT(netc_relu(-INFINITY, 0) == 0 && netc_sigmoid(-LARGEST) == 0 && netc_sigmoid(LARGEST) == 1);
  CU_ASSERT(netc_gelu(-LARGEST) == 0 && netc_gelu_tanh(-LARGEST) == 0 && netc_silu(-LARGEST) == 0);
  CU_ASSERT(netc_gelu(LARGEST) == LARGEST && netc_tanh(LARGEST) == 1 && netc_tanh(-LARGEST) == -1);
}

SCALAR_TEST(mish_at_any_threshold) {
  const netc_real thresholds[] = {0, 1, 5, 20, 10000};
  for (int index = 0; index < 5; index++) {
    netc_real threshold = thresholds[index];
    SWEEP(-40, 100, 0, netc_mish(x, threshold), x * tanhl(softplus(x, threshold)));
    SWEEP(-40, 100, 4 * sigmoid(x), netc_mish_slope(x, threshold), mish_slope(x, threshold));
    CU_ASSERT(netc_mish(LARGEST, threshold) == LARGEST && netc_mish_slope(LARGEST, threshold) == 1);
    CU_ASSERT(netc_mish(-LARGEST, threshold) == 0 && netc_mish_slope(-LARGEST, threshold) == 0);
  }
#ifndef NETC_MIXED
  SWEEP(-85, -40, 0, netc_mish(x, 0), x * tanhl(softplus(x, 0)));
#endif
}

SCALAR_TEST(mish_known_values) {
  const struct {
    netc_real x, threshold;
    double y, slope;
  } rows[] = {{25, 20, 25, 1},
              {5000, 20, 5000, 1},
              {-17, 20, -7.03789398e-7, -6.62390007e-7},
              {-10, 20, -4.53988992e-4, -4.08579787e-4},
              {2, 1, 1.92805516, 1.08620613},
              {-2, 1, -0.269030083, -0.114058279},
              {1, 1, 0.865098388, 1.04903622},
              {2, 0, 1.94395896, 1.06931793},
              {200, 0, 200, 1}};
  for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
    CU_ASSERT_DOUBLE_EQUAL(netc_mish(rows[row].x, rows[row].threshold) / rows[row].y, 1, 1e-6);
    CU_ASSERT_DOUBLE_EQUAL(netc_mish_slope(rows[row].x, rows[row].threshold) / rows[row].slope, 1, 1e-6);
  }
}

SCALAR_TEST(bounds_pass_nan_from_any_side) {
  CU_ASSERT(isnan(netc_minimum(NAN, 1)) && isnan(netc_minimum(1, NAN)) && netc_minimum(2, 1) == 1);
  CU_ASSERT(isnan(netc_maximum(NAN, 1)) && isnan(netc_maximum(1, NAN)) && netc_maximum(1, 2) == 2);
  CU_ASSERT(isnan(netc_clamp(NAN, 0, 1)) && isnan(netc_clamp(0, NAN, 1)) && isnan(netc_clamp(0, 0, NAN)));
  CU_ASSERT(netc_clamp(0, 3, 2) == 2);
  CU_ASSERT(netc_is_finite(-LARGEST) && !netc_is_finite(-INFINITY) && !netc_is_finite(NAN));
}

SCALAR_TEST(division_rounds_down) {
  CU_ASSERT(netc_floor_div(-7, 2) == -4 && netc_mod(-7, 2) == 1 && netc_mod(7, -2) == -1);
  CU_ASSERT(netc_floor_div(1, (netc_real)0.1) == 9 && isinf(netc_floor_div(1, 0)));
  CU_ASSERT(netc_int_floor_div(-7, 2) == -4 && netc_int_floor_div(7, -2) == -4);
  CU_ASSERT(netc_int_floor_div(-8, 2) == -4 && netc_int_mod(-7, 2) == 1 && netc_int_mod(7, -2) == -1);
}

SCALAR_TEST(ints_wrap) {
  CU_ASSERT(netc_int_add(INT32_MAX, 1) == INT32_MIN && netc_int_mul(65536, 65536) == 0);
  CU_ASSERT(netc_int_floor_div(INT32_MIN, -1) == INT32_MIN && netc_int_mod(INT32_MIN, -1) == 0);
  CU_ASSERT(netc_int_abs(INT32_MIN) == INT32_MIN && netc_int_abs(-3) == 3);
  CU_ASSERT(netc_to_int(-2.5) == -2 && netc_to_int(NAN) == 0);
  CU_ASSERT(netc_to_int(LARGEST) == INT32_MAX && netc_to_int(-INFINITY) == INT32_MIN);
}

// Pairs of draws that differ by one in a key or in the element must fill a grid evenly.
SCALAR_TEST(neighbouring_draws_are_independent) {
  enum { SIDE = 16, EACH_CELL = 200 };
  for (int moved = 0; moved < 3; moved++) {
    int counts[SIDE * SIDE] = {0};
    for (int at = 0; at < SIDE * SIDE * EACH_CELL; at++) {
      netc_real first = netc_uniform(0, 0, 2 * at);
      netc_real second = netc_uniform(moved == 0, moved == 1, 2 * at + (moved == 2));
      counts[(int)(first * SIDE) * SIDE + (int)(second * SIDE)]++;
    }
    double chi_square = 0; // 255 on average, with a deviation of 23
    for (int cell = 0; cell < SIDE * SIDE; cell++)
      chi_square += pow(counts[cell] - EACH_CELL, 2) / EACH_CELL;
    CU_ASSERT(chi_square > 165 && chi_square < 345);
  }
}
