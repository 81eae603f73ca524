// What generated loop kernels are made of.
#ifndef NETC_CPU_LOOPS_H
#define NETC_CPU_LOOPS_H

// These passes turn the choices in a formula into branches, or a loop into a form, that GCC can no longer
// vectorise. The pragma makes some versions forget the flags for arithmetic, so those are given again.
#ifndef __clang__
#pragma GCC optimize("no-tree-pre", "no-code-hoisting", "no-thread-jumps", "no-tree-sink", "no-tree-phiprop")
#pragma GCC optimize("no-version-loops-for-strides", "no-trapping-math", "no-math-errno", "fp-contract=fast")
#endif

#include "../core/scalar.h"
#include "counts.h"
#include "parallel.h"
#include "vector.h"

#define NETC_PRAGMA(text) _Pragma(#text)
#ifdef _OPENMP
#define NETC_PARALLEL(run) NETC_PRAGMA(omp parallel for num_threads(run->threads))
#define NETC_SIMD NETC_PRAGMA(omp simd)
#elif defined(__clang__)
#define NETC_PARALLEL(run) (void)(run);
#define NETC_SIMD
#else
#define NETC_PARALLEL(run) (void)(run);
#define NETC_SIMD NETC_PRAGMA(GCC ivdep)
#endif

// Loops from `first` up to `end`. The turns of the second are independent.
#define NETC_EACH(at, first, end) for (size_t at = (first); at < (size_t)(end); at++)
#define NETC_VECTORS(at, first, end) NETC_SIMD NETC_EACH(at, first, end)

// A loop of up to 12 turns, written out, so that the loop around it can be vectorised.
#define NETC_TURN(turn, at, count, ...)                                                                      \
  if (turn < count) {                                                                                        \
    const size_t at = turn;                                                                                  \
    (void)at;                                                                                                \
    __VA_ARGS__                                                                                              \
  }
#define NETC_THREE_TURNS(turn, ...)                                                                          \
  NETC_TURN(turn, __VA_ARGS__) NETC_TURN(turn + 1, __VA_ARGS__) NETC_TURN(turn + 2, __VA_ARGS__)
#define NETC_SIX_TURNS(turn, ...) NETC_THREE_TURNS(turn, __VA_ARGS__) NETC_THREE_TURNS(turn + 3, __VA_ARGS__)
#define NETC_SHORT_LOOP(...) NETC_SIX_TURNS(0, __VA_ARGS__) NETC_SIX_TURNS(6, __VA_ARGS__)

// Where masks cost nothing, a loop is padded to whole vectors, and asks which of its lanes are real.
#ifdef __AVX512VL__
#define NETC_PADDED(count) (((size_t)(count) + NETC_LANES - 1) / NETC_LANES * NETC_LANES)
#define netc_is_lane(lane, end) ((int)(lane) < (int)(end))
#else
#define NETC_PADDED(count) ((size_t)(count))
#define netc_is_lane(lane, end) true
#endif

#define NETC_FILL(array, value)                                                                              \
  for (size_t at = 0; at < sizeof(array) / sizeof *(array); at++)                                            \
  (array)[at] = (value)

// A 1 that the compiler cannot see through. GCC vectorises across short rows only where it does not know
// their length, and would turn the mask of netc_pick into a branch.
NETC_INLINE size_t netc_unknown_one(void) {
  size_t one = 1;
  __asm__("" : "+r"(one));
  return one;
}

NETC_INLINE netc_real netc_where(bool condition, netc_real yes, netc_real no) {
  return condition ? yes : no;
}

// A choice that is the same for all the lanes.
NETC_INLINE netc_real netc_pick(bool condition, netc_real yes, netc_real no, size_t one) {
  union {
    netc_real real;
    NETC_BY_TYPE(int32_t, int64_t) bits;
  } first = {yes}, second = {no}, mask = {.bits = -(int)(condition * one)};
  first.bits = (first.bits & mask.bits) | (second.bits & ~mask.bits);
  return first.real;
}

// The end of a range that is known to be whole vectors, in a form that shows it.
static inline size_t netc_end_of_vectors(netc_range range) {
  return (size_t)range.first + (size_t)range.count / NETC_LANES * NETC_LANES;
}

static inline size_t netc_least(size_t a, size_t b) {
  return a < b ? a : b;
}

// Keeps the first fault. Threads that race here each write a true one.
static inline void netc_check(bool holds, int32_t *fault, int32_t number) {
  if (!holds && !__atomic_load_n(fault, __ATOMIC_RELAXED))
    __atomic_store_n(fault, number, __ATOMIC_RELAXED);
}

// ---- Combining the lanes' totals, whose number is a power of two. The order is the same on every processor.

typedef enum { NETC_SUM, NETC_MAX, NETC_MIN } netc_reduction;

NETC_INLINE netc_vector netc_combine(netc_reduction reduction, netc_vector a, netc_vector b) {
  if (reduction == NETC_SUM)
    return a + b;
  netc_lane_mask wins = (netc_lane_mask)((reduction == NETC_MAX ? b > a : b < a) | (b != b));
  return (netc_vector)(((netc_lane_mask)b & wins) | ((netc_lane_mask)a & ~wins));
}

#define NETC_PARTNER(lane, span) (((lane) ^ (span)) % NETC_LANES)
#define NETC_FOLD_LANES(span)                                                                                \
  if (span < NETC_LANES && span < count)                                                                     \
  all = netc_combine(reduction, all, NETC_SHUFFLE(all, all, NETC_PARTNER, span))

NETC_INLINE netc_real netc_fold(netc_reduction reduction, netc_real *totals, int count) {
  NETC_UNROLLED (int half = count / 2; half >= NETC_LANES; half /= 2)
    NETC_UNROLLED (int at = 0; at < half; at += NETC_LANES)
      netc_put_vector(totals + at, netc_combine(reduction, netc_vector_at(totals + at),
                                                netc_vector_at(totals + at + half)));
  netc_vector all = netc_lanes_at(totals, count);
  NETC_FOLD_LANES(8);
  NETC_FOLD_LANES(4);
  NETC_FOLD_LANES(2);
  NETC_FOLD_LANES(1);
  return all[0];
}

NETC_INLINE int32_t netc_int_fold(netc_reduction reduction, const int32_t *totals, int count) {
  int32_t all = totals[0];
  for (int at = 1; at < count; at++)
    all = reduction == NETC_SUM   ? netc_int_add(all, totals[at])
          : reduction == NETC_MAX ? netc_int_maximum(all, totals[at])
                                  : netc_int_minimum(all, totals[at]);
  return all;
}

#endif
