// Reductions and softmax.
#include "front/builtins.h"
#include "graph/compose.h"

static Node *summable_argument(const Call *call) {
  Node *x = tensor_argument(call, "x");
  return build_cast(call->graph, x, promoted(x->type, TYPE_INT));
}

// Multiplies the halves of an axis until one cell is left, so that the gradient is right at zeros too.
static Node *multiply_along(Graph *graph, Node *x, int axis) {
  int64_t size = x->shape.dims[axis], half = size / 2;
  if (size == 1)
    return x;
  Node *pairs =
      build_mul(graph, build_slice(graph, x, axis, 0, 1, half), build_slice(graph, x, axis, half, 1, half));
  Node *product = multiply_along(graph, pairs, axis);
  return size % 2 ? build_mul(graph, product, build_slice(graph, x, axis, size - 1, 1, 1)) : product;
}

static Node *reduce(Graph *graph, Op op, Node *x, Axes axes) {
  if (op != OP_MUL)
    return op == OP_MEAN ? build_average(graph, x, axes) : build_reduce(graph, op, x, axes);
  for (int axis = 0; axis < x->shape.rank; axis++)
    x = axes & AXIS(axis) ? multiply_along(graph, x, axis) : x;
  return x;
}

static Value run_reduction(const Call *call) {
  Op op = call->builtin->op;
  Node *x = op == OP_MEAN ? float_argument(call, "x") : summable_argument(call);
  Value axis = argument(call, "axis");
  if ((op == OP_MAX || op == OP_MIN) && (axis.kind == VALUE_TENSOR || axis.kind == VALUE_FLOAT))
    fail_with_advice(call, "axis", "given in integers",
                     arena_printf(call->arena, ": to compare two values, write %simum(a, b)", call->name));
  Axes axes = is_given(call, "axis") ? axes_argument(call, "axis", x) : ALL_AXES(x->shape.rank);
  if (axes)
    x = reduce(call->graph, op, x, axes);
  return tensor_value(
      bool_argument(call, "keepdims") ? x : build_reshape(call->graph, x, shape_without(x->shape, axes)));
}

static Value run_argmax(const Call *call) {
  Node *x = summable_argument(call);
  Axes axes = AXIS(axis_argument(call, "axis", x));
  return tensor_value(build_reshape(call->graph, build_reduce(call->graph, OP_ARGMAX, x, axes),
                                    shape_without(x->shape, axes)));
}

static Value run_softmax(const Call *call) {
  Node *x = float_argument(call, "x");
  int axis = axis_argument(call, "axis", x);
  return tensor_value(call->builtin->op == OP_SOFTMAX ? build_softmax(call->graph, x, axis)
                                                      : build_log_softmax(call->graph, x, axis));
}

const Builtin reduction_builtins[] = {
    {"sum(x, axis=none, keepdims=false)", run_reduction, .op = OP_SUM},
    {"prod(x, axis=none, keepdims=false)", run_reduction, .op = OP_MUL},
    {"mean(x, axis=none, keepdims=false)", run_reduction, .op = OP_MEAN},
    {"max(x, axis=none, keepdims=false)", run_reduction, .op = OP_MAX},
    {"min(x, axis=none, keepdims=false)", run_reduction, .op = OP_MIN},
    {"argmax(x, axis=-1)", .run = run_argmax},
    {"softmax(x, axis=-1)", run_softmax, .op = OP_SOFTMAX},
    {"log_softmax(x, axis=-1)", run_softmax, .op = OP_LOG_SOFTMAX},
    {0},
};
