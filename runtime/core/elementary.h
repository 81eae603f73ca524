// The elementary functions under scalar.h, in the best form for each place that they run:
// - in single precision on a CPU, branch-free polynomials, which compilers vectorise;
// - in single precision on a GPU, the math library, or the hardware's approximations where they are enough;
// - in double precision, the math library.
#ifndef NETC_CORE_ELEMENTARY_H
#define NETC_CORE_ELEMENTARY_H

#include <math.h>

#include "real.h"

#ifdef __CUDACC__
#define NETC_SCALAR static __device__ __forceinline__
#else
#define NETC_SCALAR static inline __attribute__((always_inline))
#endif

#ifdef NETC_F64
#define NETC_LIBM(name) name
#else
#define NETC_LIBM(name) name##f
#endif

#define NETC_LOG2_E ((netc_real)1.4426950408889634)
#define NETC_SQRT_HALF ((netc_real)0.70710678118654752)

// Both pass on a NaN in `x`.
NETC_SCALAR netc_real netc_at_most(netc_real x, netc_real limit) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && !defined(NETC_F64)
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
  return x;
#else
  return limit < x ? limit : x;
#endif
}

NETC_SCALAR netc_real netc_at_least(netc_real x, netc_real limit) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && !defined(NETC_F64)
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
  return x;
#else
  return x < limit ? limit : x;
#endif
}

NETC_SCALAR netc_real netc_abs(netc_real x) {
  return NETC_LIBM(fabs)(x);
}

// To within two units in the last place, for a divisor of at least 2^-126; 0 may stand for one past 2^126.
NETC_SCALAR netc_real netc_quick_divide(netc_real dividend, netc_real divisor) {
#if defined(__CUDA_ARCH__) && !defined(NETC_F64)
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(divisor));
  return dividend * divisor;
#else
  return dividend / divisor;
#endif
}

// Into [0, 1], with 0 for NaN. On a GPU it is a free suffix of the instruction before.
NETC_SCALAR netc_real netc_saturate(netc_real x) {
#if defined(__CUDA_ARCH__) && !defined(NETC_F64)
  return __saturatef(x);
#else
  return x > 0 ? netc_at_most(x, 1) : 0;
#endif
}

NETC_SCALAR netc_real netc_rsqrt(netc_real x) {
#ifdef __CUDA_ARCH__
  return NETC_LIBM(rsqrt)(x);
#else
  return 1 / NETC_LIBM(sqrt)(x);
#endif
}

#ifdef __CUDACC__
NETC_SCALAR float netc_quick_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#endif

#if defined(NETC_F64) || defined(__CUDACC__)

#define NETC_FROM_LIBM(ours, name)                                                                           \
  NETC_SCALAR netc_real ours(netc_real x) {                                                                  \
    return NETC_LIBM(name)(x);                                                                               \
  }
NETC_FROM_LIBM(netc_expm1, expm1)
NETC_FROM_LIBM(netc_log, log)
NETC_FROM_LIBM(netc_sin, sin)
NETC_FROM_LIBM(netc_cos, cos)
NETC_FROM_LIBM(netc_erf, erf)

NETC_SCALAR netc_real netc_pow(netc_real x, netc_real y) {
  return NETC_LIBM(pow)(x, y);
}

#if defined(__CUDA_ARCH__) && defined(NETC_MIXED)
NETC_SCALAR float netc_exp(float x) {
  return netc_quick_exp2(x * NETC_LOG2_E);
}

// The tail's logarithm is a fitted polynomial. Within six deviations, the tail is off by at most 2^-12 of
// itself.
NETC_SCALAR float netc_normal_cdf(float x) {
  float a = netc_at_most(netc_abs(x), 6);
  float curve = 0.052622228f + a * (-0.0076898019f + a * (6.8795225e-4f - a * 2.7413749e-5f));
  float tail = netc_quick_exp2(-1 - netc_abs(x) * (1.1510145f + a * (0.45943453f + a * curve)));
  return x < 0 ? tail : 1 - tail;
}

// Off by at most 2^-11 of the result, which is how f16 rounds it anyway.
NETC_SCALAR float netc_tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
NETC_FROM_LIBM(netc_exp, exp)
NETC_FROM_LIBM(netc_tanh, tanh)

NETC_SCALAR netc_real netc_normal_cdf(netc_real x) {
  return (1 + netc_erf(x * NETC_SQRT_HALF)) / 2;
}
#endif

// e^min(x, cap), where NaN need not pass.
NETC_SCALAR netc_real netc_capped_exp(netc_real x, netc_real cap) {
  return netc_exp(netc_at_most(x, cap));
}

NETC_SCALAR netc_real netc_quick_exp(netc_real x) {
  return netc_exp(x);
}

NETC_SCALAR netc_real netc_small_log1p(netc_real x) {
  return NETC_LIBM(log1p)(x);
}

#else
#include "polynomials.h"
#endif

#endif
