#include "graph/compose.h"

#include <math.h>

// The terms that softmax and its relatives share.
typedef struct {
  Node *shifted; // x less its greatest element
  Node *exps, *total;
} Exponentials;

static Exponentials build_exponentials(Graph *graph, Node *x, int axis) {
  Node *shifted = build_sub(graph, x, build_reduce(graph, OP_MAX, x, AXIS(axis)));
  Node *exps = build_unary(graph, OP_EXP, shifted);
  return (Exponentials){shifted, exps, build_reduce(graph, OP_SUM, exps, AXIS(axis))};
}

static Node *build_closed_form(Graph *graph, Op op, Attributes attr, Node *const *operands) {
  return build_node(graph, op, TYPE_FLOAT, operands[0]->shape, attr, op_table[op].arity, operands);
}

static Node *softmax_of(Graph *graph, Exponentials terms, Node *x, int axis) {
  Node *value = build_div(graph, terms.exps, terms.total);
  return build_closed_form(graph, OP_SOFTMAX, (Attributes){.axes = AXIS(axis)}, (Node *[]){value, x});
}

Node *build_softmax(Graph *graph, Node *x, int axis) {
  return softmax_of(graph, build_exponentials(graph, x, axis), x, axis);
}

Node *build_log_softmax(Graph *graph, Node *x, int axis) {
  Exponentials terms = build_exponentials(graph, x, axis);
  Node *value = build_sub(graph, terms.shifted, build_unary(graph, OP_LOG, terms.total));
  return build_closed_form(graph, OP_LOG_SOFTMAX, (Attributes){.axes = AXIS(axis)}, (Node *[]){value, x});
}

Node *build_zero_unless(Graph *graph, Node *condition, Node *x) {
  return build_where(graph, condition, x, build_like(graph, x, 0));
}

Node *build_sum_all(Graph *graph, Node *x) {
  if (x->shape.rank == 0)
    return x;
  return build_reshape(graph, build_reduce(graph, OP_SUM, x, ALL_AXES(x->shape.rank)), SCALAR_SHAPE);
}

Node *build_cross_entropy(Graph *graph, Node *logits, Node *labels, int axis, double smoothing) {
  Exponentials terms = build_exponentials(graph, logits, axis);
  Node *is_label = build_binary(graph, OP_EQ, build_iota(graph, logits->shape, axis), labels);
  Node *expected = build_reduce(graph, OP_SUM, build_zero_unless(graph, is_label, terms.shifted), AXIS(axis));
  if (smoothing != 0) {
    Node *sharp = build_with_number(graph, OP_MUL, expected, 1 - smoothing);
    Node *spread = build_average(graph, terms.shifted, AXIS(axis));
    expected = build_add(graph, sharp, build_with_number(graph, OP_MUL, spread, smoothing));
  }
  Node *loss = build_sub(graph, build_unary(graph, OP_LOG, terms.total), expected);
  Node *value = build_zero_unless(graph, build_with_number(graph, OP_GE, labels, 0), loss);
  return build_closed_form(graph, OP_CROSS_ENTROPY, (Attributes){.axes = AXIS(axis), .value = smoothing},
                           (Node *[]){value, logits, labels, softmax_of(graph, terms, logits, axis)});
}

Normalized build_normalized(Graph *graph, Node *x, Axes axes, double eps) {
  Node *mean = build_reduce(graph, OP_MEAN, x, axes);
  Node *variance = build_reduce(graph, OP_VARIANCE, x, axes);
  Node *scale = build_unary(graph, OP_RSQRT, build_with_number(graph, OP_ADD, variance, eps));
  Node *centred = build_sub(graph, x, mean);
  Node *operands[] = {build_mul(graph, centred, scale), x, scale};
  return (Normalized){build_closed_form(graph, OP_NORMALIZED, (Attributes){.axes = axes}, operands), mean,
                      variance};
}

Node *build_along(Graph *graph, Node *vector, int axis, int rank) {
  Shape ones = shape_reduced((Shape){.rank = rank}, ALL_AXES(rank));
  return build_reshape(graph, vector, shape_with(ones, axis, node_count(vector)));
}

Node *build_flip(Graph *graph, Node *x, int axis) {
  return build_slice(graph, x, axis, x->shape.dims[axis] - 1, -1, x->shape.dims[axis]);
}

static Node *build_repeated_cell(Graph *graph, Node *x, int axis, int64_t cell, int64_t count) {
  return build_broadcast(graph, build_slice(graph, x, axis, cell, 1, 1), shape_with(x->shape, axis, count));
}

Node *build_border(Graph *graph, Node *x, int axis, int64_t before, int64_t after, bool reflects) {
  int64_t last = x->shape.dims[axis] - 1;
  Node *parts[3];
  int count = 0;
  if (before > 0)
    parts[count++] = reflects ? build_slice(graph, x, axis, before, -1, before)
                              : build_repeated_cell(graph, x, axis, 0, before);
  parts[count++] = x;
  if (after > 0)
    parts[count++] = reflects ? build_slice(graph, x, axis, last - 1, -1, after)
                              : build_repeated_cell(graph, x, axis, last, after);
  return build_concat(graph, count, parts, axis);
}

Node *build_take(Graph *graph, Node *x, Node *index, int axis) {
  Node *spread = build_broadcast(graph, build_along(graph, index, axis, x->shape.rank),
                                 shape_with(x->shape, axis, node_count(index)));
  Shape shape = shape_without(x->shape, AXIS(axis));
  for (int at = 0; at < index->shape.rank; at++)
    shape = shape_insert(shape, axis + at, index->shape.dims[at]);
  return build_reshape(graph, build_gather(graph, x, spread, axis), shape);
}

Node *build_linear(Graph *graph, Node *x, Node *weight) {
  int64_t width = weight->shape.dims[1];
  Node *rows = build_reshape(graph, x, SHAPE(node_count(x) / width, width));
  Node *product = build_matmul(graph, rows, build_swap_last(graph, weight));
  return build_reshape(graph, product, shape_with(x->shape, x->shape.rank - 1, weight->shape.dims[0]));
}

// The Box-Muller transform.
Node *build_normal(Graph *graph, Net *net, Shape shape) {
  Node *logarithm = build_unary(graph, OP_LOG, build_uniform(graph, net, shape));
  Node *radius = build_unary(graph, OP_SQRT, build_with_number(graph, OP_MUL, logarithm, -2));
  Node *angle = build_with_number(graph, OP_MUL, build_uniform(graph, net, shape), 2 * M_PI);
  return build_mul(graph, radius, build_unary(graph, OP_COS, angle));
}

Node *build_dropout(Graph *graph, Net *net, Node *x, double rate) {
  if (rate == 0)
    return x;
  Node *kept = build_with_number(graph, OP_GE, build_uniform(graph, net, x->shape), rate);
  return build_mul(graph, x,
                   build_zero_unless(graph, kept, build_like(graph, x, rate < 1 ? 1 / (1 - rate) : 0)));
}
