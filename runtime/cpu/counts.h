// Arithmetic on sizes and positions.
#ifndef NETC_CPU_COUNTS_H
#define NETC_CPU_COUNTS_H

#include <stdint.h>

static inline int64_t netc_lesser(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t netc_greater(int64_t a, int64_t b) {
  return a > b ? a : b;
}

// How many pieces of `size` cover `count`.
static inline int64_t netc_pieces(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

static inline int64_t netc_round_up(int64_t count, int64_t unit) {
  return netc_pieces(count, unit) * unit;
}

// The size of the fewest pieces of at most `limit` that cover `count`, where they are all about as large.
static inline int64_t netc_even_size(int64_t count, int64_t limit) {
  return netc_pieces(count, netc_pieces(count, limit));
}

// The strides of a row-major [sizes..., inner].
static inline void netc_dense_strides(int64_t strides[3], const int64_t sizes[3], int64_t inner) {
  strides[2] = inner;
  strides[1] = strides[2] * sizes[2];
  strides[0] = strides[1] * sizes[1];
}

typedef struct {
  int64_t first, count;
} netc_range;

static inline int64_t netc_end(netc_range range) {
  return range.first + range.count;
}

// Which of `count` positions from `start` lie from 0 up to `size`.
static inline netc_range netc_inside(int64_t start, int64_t count, int64_t size) {
  int64_t first = netc_greater(-start, 0);
  return (netc_range){first, netc_greater(netc_lesser(size - start, count) - first, 0)};
}

// One of `shares` nearly equal ranges that cover `count` and are cut at multiples of `unit`.
static inline netc_range netc_share(int64_t count, int64_t unit, int64_t share, int64_t shares) {
  int64_t units = netc_pieces(count, unit), first = units * share / shares * unit;
  return (netc_range){first, netc_lesser(units * (share + 1) / shares * unit, count) - first};
}

#endif
