#include "programs/rows.h"

#include <string.h>

#include "graph/build.h"

typedef struct {
  int64_t batch, twin_batch;
  const Node **twins; // by id: the same node in the other trace, or NULL where the two differ
  Rows *rows;
} Tracker;

static const Rows NO_ROWS = {0};

static Rows along(int axis, int64_t inner) {
  return (Rows){.present = true, .axis = axis, .inner = inner};
}

static Rows mixed_by(const Node *node) {
  return (Rows){.mixer = &node->origin.span};
}

static bool is_along(Rows rows, int axis) {
  return rows.present && rows.axis == axis;
}

// Takes rows that would fit any layout to be outermost on their axis.
static Rows settled(Rows rows, Shape shape, int64_t batch) {
  return rows.present && rows.inner == 0 ? along(rows.axis, max64(shape.dims[rows.axis] / batch, 1)) : rows;
}

Rows join_rows(const Node *node, Rows a, Rows b) {
  if (a.mixer || b.mixer)
    return a.mixer ? a : b;
  if (!a.present || !b.present)
    return a.present ? a : b;
  bool agree = a.axis == b.axis && (a.inner == b.inner || a.inner == 0 || b.inner == 0);
  return agree ? along(a.axis, max64(a.inner, b.inner)) : mixed_by(node);
}

static bool same_attributes(const Node *a, const Node *b) {
  switch (a->op) {
  case OP_STATE: return strcmp(a->attr.state->name, b->attr.state->name) == 0;
  case OP_TABLE:
    return shape_equal(a->shape, b->shape) &&
           memcmp(a->attr.table, b->attr.table, (size_t)node_count(a) * sizeof(double)) == 0;
  case OP_STREAM: // these are numbered across both of a net's traces
  case OP_CHECK: return true;
  default: break;
  }
  Attributes other = b->attr;
  other.start = a->attr.start; // which may be a number of rows
  return memcmp((const char *)&a->attr, (const char *)&other, sizeof other) == 0;
}

static void pair(const Tracker *tracker, const Node *node, const Node *twin) {
  if (!node)
    return;
  const Node **known = &tracker->twins[node->id];
  if (!twin || (*known && *known != twin) || node->op != twin->op || node->shape.rank != twin->shape.rank ||
      node->operand_count != twin->operand_count || !same_attributes(node, twin))
    tracker->rows[node->id] = mixed_by(node);
  else
    *known = twin;
}

static void pair_result(const Tracker *tracker, const Node *node, const Node *twin, const Span *cause) {
  if (node && !twin)
    tracker->rows[node->id] = (Rows){.mixer = cause};
  else
    pair(tracker, node, twin);
}

static void pair_average(const Tracker *tracker, Average average, const Average *twin) {
  pair_result(tracker, average.values, twin->values, &twin->span);
  if (twin->values)
    pair(tracker, average.weights, twin->weights);
}

// Pairs from the results down, so that a difference spoils only the results that depend on it.
static void pair_traces(const Tracker *tracker, const Trace *trace, const Trace *twin) {
  EACH (output, trace->outputs)
    pair_result(tracker, output.value, twin->outputs.items[output_at].value,
                &twin->outputs.items[output_at].span);
  pair_average(tracker, trace->loss, &twin->loss);
  EACH (metric, trace->metrics)
    pair_average(tracker, metric, &twin->metrics.items[metric_at]);
  for (int id = trace->graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = trace->graph->nodes.items[id];
    for (int at = 0; tracker->twins[id] && at < node->operand_count; at++)
      pair(tracker, node->operands[at], tracker->twins[id]->operands[at]);
  }
}

static Axes differing_axes(const Tracker *tracker, const Node *node) {
  Axes axes = 0;
  for (int axis = 0; axis < node->shape.rank; axis++)
    if (node->shape.dims[axis] != tracker->twins[node->id]->shape.dims[axis])
      axes |= AXIS(axis);
  return axes;
}

// Rows that are all alike, on the axis whose size follows the batch, if there is one.
static Rows fresh_rows(const Tracker *tracker, const Node *node) {
  Axes axes = differing_axes(tracker, node);
  return axes ? along(__builtin_ctz(axes), 0) : NO_ROWS;
}

static bool follows_batch(const Tracker *tracker, int64_t size, int64_t twin_size, Rows rows) {
  return size % (tracker->batch * max64(rows.inner, 1)) == 0 && twin_size % tracker->twin_batch == 0 &&
         size / tracker->batch == twin_size / tracker->twin_batch;
}

// Whether the two traces differ at this node in just the way that these rows explain.
static bool explains(const Tracker *tracker, const Node *node, Rows rows) {
  const Node *twin = tracker->twins[node->id];
  bool starts_fit = is_along(rows, node->attr.axis)
                        ? follows_batch(tracker, node->attr.start, twin->attr.start, rows)
                        : node->attr.start == twin->attr.start;
  if (!starts_fit || differing_axes(tracker, node) != (rows.present ? AXIS(rows.axis) : 0))
    return false;
  return !rows.present ||
         follows_batch(tracker, node->shape.dims[rows.axis], twin->shape.dims[rows.axis], rows);
}

static Rows operand_rows(const Tracker *tracker, const Node *node, int operand) {
  return tracker->rows[node->operands[operand]->id];
}

static Rows settled_operand_rows(const Tracker *tracker, const Node *node, int operand) {
  return settled(operand_rows(tracker, node, operand), node->operands[operand]->shape, tracker->batch);
}

static Rows joined_rows(const Tracker *tracker, const Node *node) {
  Rows rows = NO_ROWS;
  for (int at = 0; at < node->operand_count; at++)
    rows = join_rows(node, rows, operand_rows(tracker, node, at));
  return rows;
}

static int64_t stride_of(Shape shape, int axis) {
  return shape_count_of(shape, ~ALL_AXES(axis + 1));
}

// A reshape keeps the distance from one row to the next.
static Rows reshaped_rows(const Tracker *tracker, const Node *node) {
  Rows before = settled_operand_rows(tracker, node, 0), after = fresh_rows(tracker, node);
  if (!before.present || !after.present)
    return before;
  int64_t old_stride = stride_of(node->operands[0]->shape, before.axis);
  int64_t new_stride = stride_of(node->shape, after.axis), distance = before.inner * old_stride;
  bool same_axis =
      new_stride == old_stride && node->shape.dims[after.axis] == node->operands[0]->shape.dims[before.axis];
  if (same_axis)
    return along(after.axis, operand_rows(tracker, node, 0).inner);
  return distance % new_stride == 0 ? along(after.axis, distance / new_stride) : mixed_by(node);
}

static Rows transposed_rows(const Node *node, Rows rows) {
  for (int axis = 0; axis < node->shape.rank; axis++)
    if (is_along(rows, node->attr.order[axis]))
      return along(axis, rows.inner);
  return rows;
}

// Whole batches may be laid end to end along their own axis, and be cut apart again.
static Rows stacked_rows(const Tracker *tracker, const Node *node) {
  if (!is_along(operand_rows(tracker, node, 0), node->attr.axis))
    return joined_rows(tracker, node);
  if (node->op != OP_CONCAT && node->attr.step != 1)
    return mixed_by(node);
  if (node->op == OP_SLICE)
    return operand_rows(tracker, node, 0);
  Rows rows = NO_ROWS;
  for (int at = 0; at < node->operand_count; at++)
    rows = join_rows(node, rows, settled_operand_rows(tracker, node, at));
  return rows;
}

static Rows product_rows(const Tracker *tracker, const Node *node) {
  bool sums_rows = is_along(operand_rows(tracker, node, 0), node->shape.rank - 1);
  return sums_rows ? mixed_by(node) : joined_rows(tracker, node);
}

static Rows leading_rows(const Node *node, Rows rows) {
  return !rows.present || rows.axis == 0 ? rows : mixed_by(node);
}

// A row's own filters are [N * F, C, ...], so they hold F items for each of the data's.
static Rows conv_rows(const Tracker *tracker, const Node *node) {
  Rows data = operand_rows(tracker, node, 0), other = operand_rows(tracker, node, 1);
  int64_t items = node->operands[0]->shape.dims[0];
  if (node->op == OP_CONV_GRAD_FILTER) {
    Rows rows = settled(join_rows(node, data, other), node->operands[0]->shape, tracker->batch);
    rows.inner *= node->shape.dims[0] / items;
    return rows.present && !node->attr.conv.per_row ? mixed_by(node) : leading_rows(node, rows);
  }
  if (other.present) {
    int64_t filters = node->operands[1]->shape.dims[0] / items;
    if (!node->attr.conv.per_row || other.inner % filters != 0)
      return mixed_by(node);
    other.inner /= filters;
  }
  return leading_rows(node, join_rows(node, data, other));
}

static Rows rows_by_op(const Tracker *tracker, const Node *node) {
  Rows first = node->operand_count > 0 ? operand_rows(tracker, node, 0) : NO_ROWS;
  switch (node->op) {
  case OP_STATE: return NO_ROWS;
  case OP_CONSTANT: return fresh_rows(tracker, node);
  case OP_IOTA: {
    Rows rows = fresh_rows(tracker, node);
    return is_along(rows, node->attr.axis) ? settled(rows, node->shape, tracker->batch) : rows;
  }
  case OP_BROADCAST: return first.present ? first : fresh_rows(tracker, node);
  case OP_RESHAPE: return reshaped_rows(tracker, node);
  case OP_TRANSPOSE: return transposed_rows(node, first);
  case OP_SLICE:
  case OP_PAD:
  case OP_CONCAT: return stacked_rows(tracker, node);
  case OP_WINDOW:
  case OP_UNWINDOW:
  case OP_GATHER:
  case OP_SCATTER: return is_along(first, node->attr.axis) ? mixed_by(node) : joined_rows(tracker, node);
  case OP_MATMUL: return product_rows(tracker, node);
  case OP_CONV:
  case OP_CONV_GRAD_DATA:
  case OP_CONV_GRAD_FILTER: return conv_rows(tracker, node);
  default: break;
  }
  // A reduction over the rows needs no case: its result has no axis left to explain them.
  Rows rows = joined_rows(tracker, node);
  return node_kind(node) == KIND_LIBRARY ? leading_rows(node, rows) : rows;
}

static Rows rows_of(const Tracker *tracker, const Net *net, const Node *node) {
  Rows rows;
  if (node->op == OP_INPUT) {
    rows = net->inputs.items[node->attr.slot].batched ? along(0, 1) : NO_ROWS;
  } else if (node->op == OP_UNIFORM) { // any draw is as good as another
    rows = fresh_rows(tracker, node);
  } else {
    for (int at = 0; at < node->operand_count; at++)
      if (operand_rows(tracker, node, at).mixer)
        return operand_rows(tracker, node, at);
    rows = rows_by_op(tracker, node);
  }
  return rows.mixer || explains(tracker, node, rows) ? rows : mixed_by(node);
}

static bool is_prime(int64_t number) {
  for (int64_t divisor = 2; divisor * divisor <= number; divisor++)
    if (number % divisor == 0)
      return false;
  return true;
}

static bool divides_a_size(const Graph *graph, int64_t prime) {
  EACH (node, graph->nodes)
    if (node_count(node) % prime == 0)
      return true;
  return false;
}

int64_t choose_twin_batch(const Trace *trace) {
  int64_t batch = 2;
  while (!is_prime(batch) || divides_a_size(trace->graph, batch))
    batch++;
  return batch;
}

const Rows *track_rows(const Traces *traces, const Trace *twin, int64_t twin_batch) {
  const Graph *graph = traces->inference.graph;
  Tracker tracker = {.batch = traces->net->batch,
                     .twin_batch = twin_batch,
                     .twins = NEW_ARRAY(graph->arena, const Node *, graph->nodes.count),
                     .rows = NEW_ARRAY(graph->arena, Rows, graph->nodes.count)};
  pair_traces(&tracker, &traces->inference, twin);
  EACH (node, graph->nodes)
    if (tracker.twins[node->id] && !tracker.rows[node->id].mixer)
      tracker.rows[node->id] = rows_of(&tracker, traces->net, node);
  return tracker.rows;
}

Node *build_row_mask(Graph *graph, const Net *net, Shape shape, Rows rows) {
  rows = settled(rows, shape, net->batch);
  Node *row = build_iota(graph, shape, rows.axis);
  if (rows.inner > 1)
    row = build_with_number(graph, OP_FLOOR_DIV, row, (double)rows.inner);
  if (rows.inner * net->batch < shape.dims[rows.axis])
    row = build_with_number(graph, OP_MOD, row, (double)net->batch);
  return build_binary(graph, OP_LT, row, build_control(graph, net, NETC_ROWS));
}

Node *build_rows_first(Graph *graph, const Net *net, Node *x, Rows rows) {
  int64_t size = x->shape.dims[0], whole_run = settled(rows, x->shape, net->batch).inner * net->batch;
  if (whole_run == size)
    return x;
  // Axis 0 is several runs of rows, of which each has a real part at its start.
  Node *real_rows = build_with_number(graph, OP_MAXIMUM, build_control(graph, net, NETC_ROWS), 1);
  Node *real_run = build_with_number(graph, OP_MUL, real_rows, (double)rows.inner);
  Node *place = build_iota(graph, x->shape, 0);
  Node *run = build_binary(graph, OP_FLOOR_DIV, place, real_run);
  Node *within = build_binary(graph, OP_MOD, place, real_run);
  Node *start = build_with_number(graph, OP_MUL, run, (double)whole_run);
  Node *index = build_add(graph, start, within);
  Node *low = build_like(graph, index, 0), *high = build_like(graph, index, (double)(size - 1));
  return build_gather(graph, x, build_ternary(graph, OP_CLAMP, index, low, high), 0);
}
