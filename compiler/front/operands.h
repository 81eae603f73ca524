// Turns values into the operands of tensor operations.
#ifndef FRONT_OPERANDS_H
#define FRONT_OPERANDS_H

#include "front/tracer.h"

// A number or a tensor, as a tensor of this type. A number takes `shape`; a tensor keeps its own.
Node *as_operand(Tracer *tracer, Span span, Value value, Type type, Shape shape);

static inline Node *as_tensor(Tracer *tracer, Span span, Value value, Type type) {
  return as_operand(tracer, span, value, type, SCALAR_SHAPE);
}

// A number or a tensor as floats of exactly this shape. `what` names it in an error.
Node *broadcast_floats(Tracer *tracer, Span span, const char *what, Value value, Shape shape);

// The shape that the operands of an elementwise operation broadcast to.
Shape common_shape(Tracer *tracer, Span span, const char *operation, int count, const Value *operands);

// Gives x, with a run-time error where the condition fails. `otherwise` then stands in for the element.
Node *require(Tracer *tracer, Span span, Node *condition, Node *x, double otherwise, const char *message);

// Gives the ints x, with a run-time error for one outside `low` to `high`. `low` may be INT32_MIN.
Node *require_range(Tracer *tracer, Span span, Node *x, int64_t low, int64_t high, const char *subject);

#endif
