#include "front/operands.h"

#include <inttypes.h>

#include "graph/build.h"

Node *as_operand(Tracer *tracer, Span span, Value value, Type type, Shape shape) {
  if (value.kind == VALUE_TENSOR)
    return build_cast(tracer->graph, value.tensor, type);
  if (type == TYPE_INT && (value.integer < INT32_MIN || value.integer > INT32_MAX))
    fail(tracer, span, "%" PRId64 " does not fit in the 32 bits of an int tensor", value.integer);
  return build_constant(tracer->graph, type, shape, type == TYPE_BOOL ? real_of(value) != 0 : real_of(value));
}

Node *broadcast_floats(Tracer *tracer, Span span, const char *what, Value value, Shape shape) {
  Shape joint;
  if (!is_numeric(value))
    fail(tracer, span, "%s must be a tensor or a number, not %s", what, describe(tracer->arena, value));
  if (!shape_broadcast(shape_of(value), shape, &joint) || !shape_equal(joint, shape))
    fail(tracer, span, "%s, %s, cannot be broadcast to %s", what, describe(tracer->arena, value),
         shape_text(tracer->arena, shape));
  return build_broadcast(tracer->graph, as_operand(tracer, span, value, TYPE_FLOAT, shape), shape);
}

// Counts from the end, as broadcasting does.
static int64_t size_from_end(Shape shape, int axis) {
  return shape.dims[shape.rank + axis];
}

static _Noreturn void fail_to_broadcast(Tracer *tracer, Span span, const char *operation, Shape a, Shape b) {
  int axis = -1;
  while (size_from_end(a, axis) == size_from_end(b, axis) || size_from_end(a, axis) == 1 ||
         size_from_end(b, axis) == 1)
    axis--;
  fail(tracer, span,
       "`%s` cannot combine shapes %s and %s: on axis %d, %" PRId64 " and %" PRId64
       " differ and neither is 1",
       operation, shape_text(tracer->arena, a), shape_text(tracer->arena, b),
       a.rank == b.rank ? a.rank + axis : axis, size_from_end(a, axis), size_from_end(b, axis));
}

Shape common_shape(Tracer *tracer, Span span, const char *operation, int count, const Value *operands) {
  Shape shape = SCALAR_SHAPE;
  for (int at = 0; at < count; at++)
    if (!shape_broadcast(shape, shape_of(operands[at]), &shape))
      fail_to_broadcast(tracer, span, operation, shape, shape_of(operands[at]));
  return checked_shape(tracer, span, shape);
}

Node *require(Tracer *tracer, Span span, Node *condition, Node *x, double otherwise, const char *message) {
  spend(tracer, span, tracer->net->faults.count / 8); // the messages are searched for a duplicate
  const char *placed = arena_printf(tracer->arena, "%s (%s)", message, span_place(tracer->arena, span));
  return build_check(tracer->graph, condition, x, otherwise, net_add_fault(tracer->net, placed));
}

static bool holds_bytes(const Node *x) {
  if (x->op == OP_RESHAPE || x->op == OP_SLICE)
    x = x->operands[0];
  if (x->op == OP_SLICE)
    x = x->operands[0];
  return x->op == OP_CAST && x->operands[0]->type == TYPE_BYTE;
}

Node *require_range(Tracer *tracer, Span span, Node *x, int64_t low, int64_t high, const char *subject) {
  if (low <= 0 && high >= UINT8_MAX && holds_bytes(x))
    return x;
  Graph *graph = tracer->graph;
  Node *fits = build_with_number(graph, OP_LE, x, (double)high);
  if (low > INT32_MIN)
    fits = build_binary(graph, OP_AND, fits, build_with_number(graph, OP_GE, x, (double)low));
  low = max64(low, 0);
  return require(
      tracer, span, fits, x, (double)low,
      arena_printf(tracer->arena, "%s is outside the range %" PRId64 " to %" PRId64, subject, low, high));
}
