// Runs a program over the first rows of a feed's data set, in order, and hands its results to the host.
#ifndef NETC_APP_SWEEP_H
#define NETC_APP_SWEEP_H

#include "feed.h"

// The results of some batches, joined along axis 0.
typedef struct {
  int64_t first_row, rows;
  void *const *results; // by slot
} netc_harvest;

typedef bool netc_reaper(void *context, const netc_harvest *harvest, netc_problem *problem);

bool netc_sweep(netc_feed *feed, netc_program_kind kind, int64_t rows, netc_reaper *reap, void *context,
                netc_problem *problem);

// A result as it is when the batches of this many rows are joined.
netc_tensor netc_joined_result(const netc_tensor *result, int64_t rows);

// Refuses a number of rows that the program cannot run, before any of them has.
bool netc_check_rows(netc_program_kind kind, int64_t rows, netc_problem *problem);

// The sum and the weight of the loss or of a metric.
typedef struct {
  double sum, weight;
} netc_total;

static inline double netc_mean(netc_total total) {
  return total.weight != 0 ? total.sum / total.weight : 0;
}

// Adds a table of the programs' own, [measures, 2], to the totals.
void netc_add_totals(netc_total *totals, const void *table, netc_type type);

// Gives the loss and each metric over the whole data set.
bool netc_measure(netc_feed *feed, double *means, netc_problem *problem);

#endif
