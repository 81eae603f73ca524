// The widest vector of reals that the build's processor has, on the vector extensions of GCC and Clang.
#ifndef NETC_CPU_VECTOR_H
#define NETC_CPU_VECTOR_H

#include <stdbool.h>

#include "../core/real.h"

#define NETC_INLINE static inline __attribute__((always_inline))
#define NETC_UNROLLED(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)

#ifdef NETC_F64
#define NETC_BY_TYPE(single, twice) twice
#else
#define NETC_BY_TYPE(single, twice) single
#endif

#if defined(__AVX512F__) && !defined(__clang__)
#pragma GCC target("prefer-vector-width=512") // for the loops that GCC vectorises, too
#endif

#if defined(__AVX512F__)
#define NETC_LANES NETC_BY_TYPE(16, 8)
#elif defined(__AVX__)
#define NETC_LANES NETC_BY_TYPE(8, 4)
#else
#define NETC_LANES NETC_BY_TYPE(4, 2)
#endif

// Lists f(lane, argument) for each lane.
#define NETC_LIST_2(f, x, from) f((from), x), f((from) + 1, x)
#define NETC_LIST_4(f, x, from) NETC_LIST_2(f, x, from), NETC_LIST_2(f, x, (from) + 2)
#define NETC_LIST_8(f, x, from) NETC_LIST_4(f, x, from), NETC_LIST_4(f, x, (from) + 4)
#define NETC_LIST_16(f, x, from) NETC_LIST_8(f, x, from), NETC_LIST_8(f, x, (from) + 8)
#define NETC_LIST_PASTED(lanes, f, x) NETC_LIST_##lanes(f, x, 0)
#define NETC_LIST(lanes, f, x) NETC_LIST_PASTED(lanes, f, x)
#define NETC_EACH_LANE(f, x) NETC_LIST(NETC_LANES, f, x)

typedef netc_real netc_vector __attribute__((vector_size(NETC_LANES * sizeof(netc_real))));
typedef netc_vector netc_unaligned_vector __attribute__((aligned(sizeof(netc_real))));
typedef NETC_BY_TYPE(int, long long) netc_lane_mask __attribute__((vector_size(sizeof(netc_vector))));

#define NETC_SAME(lane, x) (x)
#define NETC_INDEX(lane, x) (lane)

NETC_INLINE netc_vector netc_splat(netc_real x) {
  return (netc_vector){NETC_EACH_LANE(NETC_SAME, x)};
}

NETC_INLINE netc_vector netc_vector_at(const netc_real *from) {
  return *(const netc_unaligned_vector *)from;
}

NETC_INLINE void netc_put_vector(netc_real *to, netc_vector vector) {
  *(netc_unaligned_vector *)to = vector;
}

// Keeps the compiler from reading a vector from memory again at each of its uses.
NETC_INLINE netc_vector netc_in_register(netc_vector vector) {
#ifdef __x86_64__
  __asm__("" : "+v"(vector));
#endif
  return vector;
}

// Starts to bring a cache line into level 2. The address need not be valid.
NETC_INLINE void netc_fetch_ahead(uintptr_t address) {
  __builtin_prefetch((const void *)address, 0, 2);
}

// a * b + c. It is fused in every loop or in none, whatever the compiler's tuning would choose for each.
NETC_INLINE netc_vector netc_multiply_add(netc_vector a, netc_vector b, netc_vector c) {
#if defined(__AVX512F__)
  return NETC_BY_TYPE(__builtin_ia32_vfmaddps512_mask, __builtin_ia32_vfmaddpd512_mask)(a, b, c, -1, 4);
#elif defined(__FMA__)
  return NETC_BY_TYPE(__builtin_ia32_vfmaddps256, __builtin_ia32_vfmaddpd256)(a, b, c);
#else
  return a * b + c;
#endif
}

// Reads the first `count` lanes, or all where there are fewer; the others are 0.
NETC_INLINE netc_vector netc_lanes_at(const netc_real *from, int64_t count) {
  if (__builtin_expect(count >= NETC_LANES, 1))
    return netc_vector_at(from);
#if defined(__AVX512F__)
  return NETC_BY_TYPE(__builtin_ia32_loadups512_mask, __builtin_ia32_loadupd512_mask)(from, netc_splat(0),
                                                                                      (1 << count) - 1);
#elif defined(__AVX__)
  netc_lane_mask mask = (netc_lane_mask){NETC_EACH_LANE(NETC_INDEX, 0)} < (int)count;
  return NETC_BY_TYPE(__builtin_ia32_maskloadps256, __builtin_ia32_maskloadpd256)((const void *)from, mask);
#else
  netc_vector vector = {0};
  NETC_UNROLLED (int lane = 0; lane < NETC_LANES - 1; lane++)
    vector[lane] = lane < count ? from[lane] : 0;
  return vector;
#endif
}

NETC_INLINE void netc_put_lanes(netc_real *to, netc_vector vector, int64_t count) {
  if (__builtin_expect(count >= NETC_LANES, 1)) {
    netc_put_vector(to, vector);
    return;
  }
#if defined(__AVX512F__)
  NETC_BY_TYPE(__builtin_ia32_storeups512_mask, __builtin_ia32_storeupd512_mask)
  (to, vector, (1 << count) - 1);
#elif defined(__AVX__)
  netc_lane_mask mask = (netc_lane_mask){NETC_EACH_LANE(NETC_INDEX, 0)} < (int)count;
  NETC_BY_TYPE(__builtin_ia32_maskstoreps256, __builtin_ia32_maskstorepd256)((void *)to, mask, vector);
#else
  NETC_UNROLLED (int lane = 0; lane < NETC_LANES - 1; lane++)
    if (lane < count)
      to[lane] = vector[lane];
#endif
}

// A probe starts as zeros, and stays so while it meets only finite numbers. Probes can be added together.
NETC_INLINE netc_vector netc_add_to_probe(netc_vector probe, netc_vector vector) {
  return netc_multiply_add(vector, netc_splat(0), probe);
}

NETC_INLINE bool netc_is_all_finite(netc_vector probe) {
  netc_lane_mask is_nan = (netc_lane_mask)(probe != 0);
  NETC_BY_TYPE(int, long long) any = 0;
  for (int lane = 0; lane < NETC_LANES; lane++)
    any |= is_nan[lane];
  return !any;
}

#ifdef __clang__
#define NETC_SHUFFLE(a, b, f, x) __builtin_shufflevector(a, b, NETC_EACH_LANE(f, x))
#else
#define NETC_SHUFFLE(a, b, f, x) __builtin_shuffle(a, b, (netc_lane_mask){NETC_EACH_LANE(f, x)})
#endif

// Exchanges the blocks of `span` lanes by `span` vectors on either side of the diagonal.
#define NETC_EVEN_BLOCKS(lane, span) ((lane) & (span) ? (lane) + NETC_LANES - (span) : (lane))
#define NETC_ODD_BLOCKS(lane, span) (NETC_EVEN_BLOCKS(lane, span) + (span))
#define NETC_EXCHANGE_BLOCKS(square, span)                                                                   \
  NETC_UNROLLED (int row = 0; row < NETC_LANES; row++) {                                                     \
    if (row & (span))                                                                                        \
      continue;                                                                                              \
    netc_vector upper = (square)[row], lower = (square)[row + (span)];                                       \
    (square)[row] = NETC_SHUFFLE(upper, lower, NETC_EVEN_BLOCKS, span);                                      \
    (square)[row + (span)] = NETC_SHUFFLE(upper, lower, NETC_ODD_BLOCKS, span);                              \
  }

NETC_INLINE void netc_transpose(netc_vector square[NETC_LANES]) {
#if NETC_LANES > 8
  NETC_EXCHANGE_BLOCKS(square, 8)
#endif
#if NETC_LANES > 4
  NETC_EXCHANGE_BLOCKS(square, 4)
#endif
#if NETC_LANES > 2
  NETC_EXCHANGE_BLOCKS(square, 2)
#endif
  NETC_EXCHANGE_BLOCKS(square, 1)
}

#endif
