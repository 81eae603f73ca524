// Follows the batch's rows through a trace, to learn where a short batch can be padded and masked.
//
// The net is traced again at another batch size, as a twin in which `batch` can only be a size
// (front/batch.h). An axis whose size differs between the two holds rows, and any other difference mixes
// them.
#ifndef PROGRAMS_ROWS_H
#define PROGRAMS_ROWS_H

#include "graph/trace.h"

// Where a tensor has its rows: index i of `axis` belongs to row i / inner % batch.
typedef struct {
  bool present;
  int axis;
  int64_t inner;     // 0 where the tensor does not vary along the axis, so that any value would do
  const Span *mixer; // where rows are no longer apart, the first place to blame
} Rows;

// The least prime that divides no size in the trace.
int64_t choose_twin_batch(const Trace *trace);

// Returns the rows of each node that the trace's outputs, loss and metrics depend on, by its id.
const Rows *track_rows(const Traces *traces, const Trace *twin, int64_t twin_batch);

// The rows of `node`, which is made of two tensors that have their rows like this.
Rows join_rows(const Node *node, Rows a, Rows b);

// Bools of this shape: whether each element is in one of the first NETC_ROWS rows.
Node *build_row_mask(Graph *graph, const Net *net, Shape shape, Rows rows);

// Moves the real rows of x, which has them on axis 0, to the front of that axis.
Node *build_rows_first(Graph *graph, const Net *net, Node *x, Rows rows);

#endif
