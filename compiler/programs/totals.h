// The sums behind the loss and the metrics.
#ifndef PROGRAMS_TOTALS_H
#define PROGRAMS_TOTALS_H

#include "graph/trace.h"

typedef struct {
  Node *sum, *weight; // scalars
} Total;

typedef LIST(Total) TotalList;

// Where `mask` is not NULL, only the elements at which it holds are counted. No values give 0 and 0.
Total build_total(Graph *graph, Average average, Node *mask);

// Divides by the total's weight, or by 1 where there is none.
Node *build_per_weight(Graph *graph, Node *x, Total total);

// As NETC_EVALUATE gives them: [count, 2].
Node *build_totals_table(Graph *graph, TotalList totals);

#endif
