// What generated loop kernels are made of.
#ifndef NETC_CPU_LOOPS_H
#define NETC_CPU_LOOPS_H

// These passes turn the choices in a formula into branches that GCC can no longer vectorise.
#ifndef __clang__
#pragma GCC optimize("no-tree-pre", "no-thread-jumps", "no-tree-sink", "no-trapping-math")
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

// Loops from `first` up to `end`. The turns of the last two are independent, and those of NETC_RAGGED do not
// fill whole vectors: where masks cost nothing, they make up the difference.
#define NETC_EACH(at, first, end) for (size_t at = (first); at < (size_t)(end); at++)
#define NETC_VECTORS(at, first, end) NETC_SIMD NETC_EACH(at, first, end)
#ifdef __AVX512VL__
#define NETC_RAGGED(at, first, end)                                                                          \
  NETC_VECTORS(at, first, (first) + ((size_t)((end) - (first)) + NETC_LANES - 1) / NETC_LANES * NETC_LANES)  \
  if ((int)at < (int)(end))
#else
#define NETC_RAGGED NETC_VECTORS
#endif

// Runs a statement that takes lane + half into lane, for each half of `count` lanes down to one. Each size has
// a loop of its own, and so vectors of its own.
#define NETC_FOLD(size, count, ...)                                                                          \
  for (size_t lane = 0, half = size; half < (count) && lane < half; lane++)                                  \
  __VA_ARGS__
#define NETC_FOLD_THRICE(size, ...)                                                                          \
  NETC_FOLD(4 * size, __VA_ARGS__) NETC_FOLD(2 * size, __VA_ARGS__) NETC_FOLD(size, __VA_ARGS__)
#define NETC_HALVING(...)                                                                                    \
  NETC_FOLD_THRICE(64, __VA_ARGS__) NETC_FOLD_THRICE(8, __VA_ARGS__) NETC_FOLD_THRICE(1, __VA_ARGS__)

#define NETC_FILL(array, value)                                                                              \
  for (size_t at = 0; at < sizeof(array) / sizeof *(array); at++)                                            \
  (array)[at] = (value)

static inline size_t netc_least(size_t a, size_t b) {
  return a < b ? a : b;
}

// Keeps the first fault. Threads that race here each write a true one.
static inline void netc_check(bool holds, int32_t *fault, int32_t number) {
  if (!holds && !__atomic_load_n(fault, __ATOMIC_RELAXED))
    __atomic_store_n(fault, number, __ATOMIC_RELAXED);
}

#endif
