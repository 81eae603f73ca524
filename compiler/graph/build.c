#include "graph/build.h"

#include <assert.h>

#define NO_ATTRIBUTES ((Attributes){0})

Node *build_node(Graph *graph, Op op, Type type, Shape shape, Attributes attr, int count,
                 Node *const *operands) {
  Node wanted = {.op = op,
                 .type = type,
                 .shape = shape,
                 .attr = attr,
                 .operand_count = count,
                 .operands = (Node **)operands};
  return graph_add(graph, &wanted);
}

static Node *build_view(Graph *graph, Op op, Node *x, Shape shape, Attributes attr) {
  return build_node(graph, op, x->type, shape, attr, 1, &x);
}

Node *build_constant(Graph *graph, Type type, Shape shape, double value) {
  return build_node(graph, OP_CONSTANT, type, shape, (Attributes){.value = value}, 0, NULL);
}

Node *build_like(Graph *graph, const Node *model, double value) {
  return build_constant(graph, model->type, model->shape, value);
}

Node *build_table(Graph *graph, Type type, Shape shape, const double *elements) {
  const double *kept = arena_copy(graph->arena, elements, (size_t)shape_count(shape) * sizeof(double));
  return build_node(graph, OP_TABLE, type, shape, (Attributes){.table = kept}, 0, NULL);
}

Node *build_iota(Graph *graph, Shape shape, int axis) {
  return build_node(graph, OP_IOTA, TYPE_INT, shape, (Attributes){.axis = axis}, 0, NULL);
}

Node *build_state(Graph *graph, const State *state) {
  return build_node(graph, OP_STATE, state->type, state->shape, (Attributes){.state = state}, 0, NULL);
}

Node *build_absent(Graph *graph) {
  return build_node(graph, OP_ABSENT, TYPE_INT, SCALAR_SHAPE, NO_ATTRIBUTES, 0, NULL);
}

static Node *build_elementwise(Graph *graph, Op op, Attributes attr, int count, Node **operands) {
  Shape shape = SCALAR_SHAPE;
  int first_value = op == OP_WHERE || op == OP_CHECK;
  Type type = operands[count - 1]->type;
  for (int at = 0; at < count; at++) {
    bool fits = shape_broadcast(shape, operands[at]->shape, &shape);
    assert(fits && operands[at]->type == (at < first_value ? TYPE_BOOL : type));
  }
  for (int at = 0; at < count; at++)
    operands[at] = build_broadcast(graph, operands[at], shape);
  type = op_table[op].gives_bool ? TYPE_BOOL : op == OP_UNIFORM ? TYPE_FLOAT : type;
  return build_node(graph, op, type, shape, attr, count, operands);
}

Node *build_unary(Graph *graph, Op op, Node *x) {
  return build_elementwise(graph, op, NO_ATTRIBUTES, 1, &x);
}

Node *build_binary(Graph *graph, Op op, Node *a, Node *b) {
  return build_elementwise(graph, op, NO_ATTRIBUTES, 2, (Node *[]){a, b});
}

Node *build_ternary(Graph *graph, Op op, Node *a, Node *b, Node *c) {
  return build_elementwise(graph, op, NO_ATTRIBUTES, 3, (Node *[]){a, b, c});
}

Node *build_with_number(Graph *graph, Op op, Node *a, double b) {
  return build_binary(graph, op, a, build_like(graph, a, b));
}

Node *build_cast(Graph *graph, Node *x, Type type) {
  return x->type == type ? x : build_node(graph, OP_CAST, type, x->shape, NO_ATTRIBUTES, 1, &x);
}

Node *build_stored(Graph *graph, Node *x, bool narrow) {
  return build_elementwise(graph, OP_STORED, (Attributes){.slot = narrow}, 1, &x);
}

Node *build_check(Graph *graph, Node *condition, Node *x, double otherwise, int fault) {
  return build_elementwise(graph, OP_CHECK, (Attributes){.value = otherwise, .slot = fault}, 2,
                           (Node *[]){condition, x});
}

Node *build_reshape(Graph *graph, Node *x, Shape shape) {
  assert(shape_count(shape) == node_count(x));
  return shape_equal(shape, x->shape) ? x : build_view(graph, OP_RESHAPE, x, shape, NO_ATTRIBUTES);
}

Node *build_broadcast(Graph *graph, Node *x, Shape shape) {
  if (shape_equal(shape, x->shape))
    return x;
  Shape raised = x->shape;
  while (raised.rank < shape.rank)
    raised = shape_insert(raised, 0, 1);
  for (int axis = 0; axis < raised.rank; axis++)
    assert(raised.dims[axis] == 1 || raised.dims[axis] == shape.dims[axis]);
  x = build_reshape(graph, x, raised);
  return shape_equal(shape, raised) ? x : build_view(graph, OP_BROADCAST, x, shape, NO_ATTRIBUTES);
}

Node *build_transpose(Graph *graph, Node *x, const int32_t *order) {
  Attributes attr = {0};
  Shape shape = x->shape;
  for (int axis = 0; axis < shape.rank; axis++) {
    attr.order[axis] = order[axis];
    shape.dims[axis] = x->shape.dims[order[axis]];
  }
  return build_view(graph, OP_TRANSPOSE, x, shape, attr);
}

Node *build_move_axis(Graph *graph, Node *x, int from, int to) {
  int32_t order[MAX_RANK] = {0};
  for (int axis = 0, next = 0; axis < x->shape.rank; axis++) {
    next += next == from;
    order[axis] = axis == to ? from : next++;
  }
  return build_transpose(graph, x, order);
}

Node *build_swap_last(Graph *graph, Node *x) {
  return build_move_axis(graph, x, x->shape.rank - 1, x->shape.rank - 2);
}

Node *build_slice(Graph *graph, Node *x, int axis, int64_t start, int64_t step, int64_t count) {
  assert(run_fits(start, step, count, x->shape.dims[axis]));
  Attributes attr = {.axis = axis, .start = start, .step = count > 1 ? step : 1};
  return build_view(graph, OP_SLICE, x, shape_with(x->shape, axis, count), attr);
}

Node *build_pad(Graph *graph, Node *x, int axis, int64_t start, int64_t step, int64_t size, double value) {
  assert(run_fits(start, step, x->shape.dims[axis], size));
  Attributes attr = {
      .axis = axis, .start = start, .step = x->shape.dims[axis] > 1 ? step : 1, .value = value};
  return build_view(graph, OP_PAD, x, shape_with(x->shape, axis, size), attr);
}

Node *build_window(Graph *graph, Node *x, int axis, int64_t start, int64_t step, int64_t count, int64_t width,
                   double outside) {
  assert(step > 0);
  Shape shape = shape_insert(shape_with(x->shape, axis, count), x->shape.rank, width);
  return build_view(graph, OP_WINDOW, x, shape,
                    (Attributes){.axis = axis, .start = start, .step = step, .value = outside});
}

Node *build_stretch(Graph *graph, Node *x, int axis, int64_t start, int64_t step, int64_t count) {
  return build_reshape(graph, build_window(graph, x, axis, start, step, count, 1, 0),
                       shape_with(x->shape, axis, count));
}

Node *build_unwindow_sum(Graph *graph, Node *windows, int axis, int64_t start, int64_t step, int64_t size) {
  int last = windows->shape.rank - 1;
  Shape shape =
      shape_with(shape_with(windows->shape, axis, size), last, ceil_div(windows->shape.dims[last], step));
  Node *copies = build_view(graph, OP_UNWINDOW, windows, shape,
                            (Attributes){.axis = axis, .start = start, .step = step});
  return build_reshape(graph, build_reduce(graph, OP_SUM, copies, AXIS(last)),
                       shape_without(shape, AXIS(last)));
}

Node *build_concat(Graph *graph, int count, Node *const *parts, int axis) {
  Shape shape = shape_with(parts[0]->shape, axis, 0);
  for (int at = 0; at < count; at++) {
    assert(parts[at]->type == parts[0]->type);
    assert(shape_equal(shape_with(parts[at]->shape, axis, shape.dims[axis]), shape));
    shape.dims[axis] += parts[at]->shape.dims[axis];
  }
  return build_node(graph, OP_CONCAT, parts[0]->type, shape, (Attributes){.axis = axis}, count, parts);
}

Node *build_gather(Graph *graph, Node *x, Node *index, int axis) {
  assert(index->type == TYPE_INT &&
         shape_equal(shape_with(index->shape, axis, x->shape.dims[axis]), x->shape));
  return build_node(graph, OP_GATHER, x->type, index->shape, (Attributes){.axis = axis}, 2,
                    (Node *[]){x, index});
}

Node *build_reduce(Graph *graph, Op op, Node *x, Axes axes) {
  assert(x->type == TYPE_FLOAT || x->type == TYPE_INT);
  return build_node(graph, op, op == OP_ARGMAX ? TYPE_INT : x->type, shape_reduced(x->shape, axes),
                    (Attributes){.axes = axes}, 1, &x);
}

Node *build_average(Graph *graph, Node *x, Axes axes) {
  return build_with_number(graph, OP_DIV, build_reduce(graph, OP_SUM, x, axes),
                           (double)shape_count_of(x->shape, axes));
}

Node *build_matmul(Graph *graph, Node *a, Node *b) {
  int rank = a->shape.rank;
  assert(rank == b->shape.rank && (rank == 2 || (rank == 3 && a->shape.dims[0] == b->shape.dims[0])));
  assert(a->shape.dims[rank - 1] == b->shape.dims[rank - 2] && a->type == TYPE_FLOAT &&
         b->type == TYPE_FLOAT);
  return build_node(graph, OP_MATMUL, TYPE_FLOAT, shape_with(a->shape, rank - 1, b->shape.dims[rank - 1]),
                    NO_ATTRIBUTES, 2, (Node *[]){a, b});
}

Node *build_conv(Graph *graph, Op op, Node *a, Node *b, ConvGeometry geometry, Shape result) {
  assert(a->type == TYPE_FLOAT && b->type == TYPE_FLOAT && geometry.groups > 0);
  assert(a->shape.rank == result.rank && b->shape.rank == result.rank && result.rank <= 2 + MAX_SPATIAL);
  return build_node(graph, op, TYPE_FLOAT, result, (Attributes){.conv = geometry}, 2, (Node *[]){a, b});
}

Node *build_scatter(Graph *graph, Node *values, Node *index, int axis, int64_t size) {
  assert(index->type == TYPE_INT && shape_equal(values->shape, index->shape));
  return build_node(graph, OP_SCATTER, values->type, shape_with(values->shape, axis, size),
                    (Attributes){.axis = axis}, 2, (Node *[]){values, index});
}

Node *build_result(Graph *graph, Node *call, int slot, Type type, Shape shape) {
  assert(slot < op_table[call->op].results);
  return build_node(graph, OP_RESULT, type, shape, (Attributes){.slot = slot}, 1, &call);
}

Node *build_output(Graph *graph, int slot, Node *value) {
  return build_view(graph, OP_OUTPUT, value, value->shape, (Attributes){.slot = slot});
}

Node *build_assign(Graph *graph, const State *state, Node *value) {
  assert(value->type == state->type && shape_equal(value->shape, state->shape));
  return build_view(graph, OP_ASSIGN, value, value->shape, (Attributes){.state = state});
}
