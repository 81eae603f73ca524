// Leaves only OP_SUM, OP_MAX and OP_MIN, and none of those over a small window.
#include "graph/build.h"
#include "passes/passes.h"

enum {
  MAX_UNROLLED = 32,       // cells of a window
  MAX_TWO_PASS = 64 * 1024 // elements that stay in cache from one pass to the next
};

static bool is_small_window(const Node *x, Axes axes) {
  return (x->op == OP_WINDOW || x->op == OP_UNWINDOW) && shape_count_of(x->shape, axes) <= MAX_UNROLLED;
}

Node *slice_cell(Graph *graph, Node *x, Axes axes, int64_t cell) {
  for (int axis = x->shape.rank - 1; axis >= 0; axis--)
    if (axes & AXIS(axis)) {
      int64_t size = x->shape.dims[axis];
      x = build_slice(graph, x, axis, cell % size, 1, 1);
      cell /= size;
    }
  return x;
}

static Node *unroll_window(Graph *graph, Op op, Node *x, Axes axes, const Target *target) {
  Op combine = op == OP_SUM ? OP_ADD : op == OP_MIN ? OP_MINIMUM : OP_MAXIMUM;
  Node *result = slice_cell(graph, x, axes, 0), *place = build_constant(graph, TYPE_INT, result->shape, 0);
  for (int64_t cell = 1; cell < shape_count_of(x->shape, axes); cell++) {
    Node *value = slice_cell(graph, x, axes, cell);
    if (op == OP_ARGMAX) {
      Node *no_better = build_binary(graph, OP_LE, value, result);
      place = build_where(graph, no_better, place, build_like(graph, place, (double)cell));
    }
    result = build_binary(graph, combine, result, value);
  }
  if (op != OP_ARGMAX)
    return result;
  if (target->device == DEVICE_CPU)
    return build_stored(graph, place, false);
  // A byte for each window is all that the backward pass then needs of the forward one.
  return build_cast(graph, build_stored(graph, build_cast(graph, place, TYPE_BYTE), false), TYPE_INT);
}

static Node *place_along(Graph *graph, Shape shape, Axes axes) {
  Shape cells = shape_reduced(shape, ~axes);
  return build_broadcast(graph, build_reshape(graph, build_iota(graph, SHAPE(shape_count(cells)), 0), cells),
                         shape);
}

static Node *expand_argmax(Graph *graph, Node *x, Axes axes) {
  Node *is_best = build_binary(graph, OP_EQ, x, build_reduce(graph, OP_MAX, x, axes));
  if (x->type == TYPE_FLOAT)
    is_best = build_binary(graph, OP_OR, is_best, build_binary(graph, OP_NE, x, x));
  Node *place = place_along(graph, x->shape, axes);
  Node *last = build_like(graph, place, (double)(shape_count_of(x->shape, axes) - 1));
  return build_reduce(graph, OP_MIN, build_where(graph, is_best, place, last), axes);
}

bool comes_from_product(const Node *x) {
  if (x->op == OP_ADD)
    return (x->operands[1]->op == OP_BROADCAST && comes_from_product(x->operands[0])) ||
           (x->operands[0]->op == OP_BROADCAST && comes_from_product(x->operands[1]));
  if (x->op == OP_RESHAPE)
    return comes_from_product(x->operands[0]);
  return node_kind(x) == KIND_LIBRARY || (x->op == OP_STORED && x->attr.slot);
}

static Node *mean_square(Graph *graph, Node *x, Axes axes) {
  return build_average(graph, build_mul(graph, x, x), axes);
}

// Sums across rows are of d = x - its first element, so that a mean far from 0 costs no digits; a 16-bit
// product has none to lose in 32-bit sums. Large tensors are read once: variance = mean(d^2) - mean(d)^2.
static Node *expand_moment(Graph *graph, Op op, Node *x, Axes axes, const Target *target) {
  bool is_row = axes == AXIS(x->shape.rank - 1);
  bool shifts = !is_row && !(target_is_narrow(target) && comes_from_product(x));
  Node *shift = shifts ? slice_cell(graph, x, axes, 0) : build_constant(graph, TYPE_FLOAT, SCALAR_SHAPE, 0);
  Node *shifted = build_sub(graph, x, shift), *offset = build_average(graph, shifted, axes);
  Node *mean = build_add(graph, offset, shift);
  if (op == OP_MEAN)
    return mean;
  if (is_row || node_count(x) <= MAX_TWO_PASS)
    return mean_square(graph, build_sub(graph, x, mean), axes);
  Node *variance = build_sub(graph, mean_square(graph, shifted, axes), build_mul(graph, offset, offset));
  return build_with_number(graph, OP_MAXIMUM, variance, 0);
}

Node *expand_reductions(Graph *graph, const Node *original, Node *const *operands, void *context) {
  if (node_kind(original) != KIND_REDUCTION)
    return NULL;
  Op op = original->op == OP_MAX_FIRST ? OP_MAX : original->op;
  Axes axes = original->attr.axes;
  if (op == OP_MEAN || op == OP_VARIANCE)
    return expand_moment(graph, op, operands[0], axes, context);
  if (is_small_window(operands[0], axes))
    return unroll_window(graph, op, operands[0], axes, context);
  return op == OP_ARGMAX ? expand_argmax(graph, operands[0], axes)
                         : build_reduce(graph, op, operands[0], axes);
}
