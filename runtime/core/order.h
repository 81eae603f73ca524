// The order in which a run visits a data set's rows. It is a function of the position alone, the same on the
// host and on a GPU, so it takes no memory and a run can resume anywhere.
#ifndef NETC_CORE_ORDER_H
#define NETC_CORE_ORDER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define NETC_ON_BOTH_SIDES static inline __host__ __device__
#else
#define NETC_ON_BOTH_SIDES static inline
#endif

typedef struct {
  int64_t rows;
  int64_t epoch_rows; // how many of them each epoch visits
  uint64_t seed;
  bool shuffled;
  // Where there are several processes, they take turns of this many rows, and a position counts one's own.
  int64_t turn_rows;
  int rank, processes;
} netc_order;

// The output function of the SplitMix64 generator.
NETC_ON_BOTH_SIDES uint64_t netc_scramble(uint64_t bits) {
  bits += UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

// A Feistel network: for each key, a permutation of the numbers of 2 * half_bits bits.
NETC_ON_BOTH_SIDES uint64_t netc_permute(uint64_t number, int half_bits, uint64_t key) {
  const uint64_t mask = (UINT64_C(1) << half_bits) - 1;
  uint64_t left = number >> half_bits, right = number & mask;
  for (uint64_t round = 0; round < 6; round++) {
    const uint64_t mixed = left ^ (netc_scramble(key + (round << 32 | right)) & mask);
    left = right;
    right = mixed;
  }
  return left << half_bits | right;
}

NETC_ON_BOTH_SIDES int64_t netc_row_at(const netc_order *order, int64_t position) {
  if (order->processes > 1)
    position = (position / order->turn_rows * order->processes + order->rank) * order->turn_rows +
               position % order->turn_rows;
  uint64_t row = (uint64_t)(position % order->epoch_rows);
  if (!order->shuffled)
    return (int64_t)row;
  const uint64_t key = netc_scramble(netc_scramble(order->seed) + (uint64_t)(position / order->epoch_rows));
  int half_bits = 3; // narrower halves would favour some orders
  while (order->rows > INT64_C(1) << 2 * half_bits)
    half_bits++;
  do // following the cycle until it is back among the rows keeps this a permutation
    row = netc_permute(row, half_bits, key);
  while (row >= (uint64_t)order->rows);
  return (int64_t)row;
}

#endif
