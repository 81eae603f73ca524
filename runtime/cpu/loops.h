// What generated loop kernels are made of.
#ifndef NETC_CPU_LOOPS_H
#define NETC_CPU_LOOPS_H

#include "../core/scalar.h"
#include "parallel.h"

#ifdef _OPENMP
#define NETC_PRAGMA(text) _Pragma(#text)
#define NETC_PARALLEL(run, operations) NETC_PRAGMA(omp parallel for num_threads(netc_threads_for(run, operations)))
#define NETC_SIMD NETC_PRAGMA(omp simd)
#else
#define NETC_PARALLEL(run, operations) (void)(run);
#define NETC_SIMD
#endif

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
