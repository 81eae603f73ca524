#include "front/batch.h"

#include <math.h>

bool size_follows_batch(const Tracer *tracer, int64_t size) {
  return tracer->twin_batch && size % tracer->twin_batch == 0;
}

void require_of_batch(Tracer *tracer, Span span, bool condition) {
  if (!condition)
    fail(tracer, span, "this depends on the number of rows");
}

// No operation reads lists that are nested deeper than a tensor's axes.
static void require_fixed_within(Tracer *tracer, Span span, Value value, int depth) {
  require_of_batch(tracer, span, !value.follows_batch);
  spend(tracer, span, value.count / 8);
  for (int at = 0; depth > 0 && at < value.count; at++)
    require_fixed_within(tracer, span, value.items[at], depth - 1);
}

void require_fixed(Tracer *tracer, Span span, Value value) {
  if (tracer->twin_batch)
    require_fixed_within(tracer, span, value, MAX_SOURCE_RANK);
}

void require_fixed_axes(Tracer *tracer, Span span, const Node *x, Axes axes) {
  for (int axis = 0; axis < x->shape.rank; axis++)
    require_of_batch(tracer, span, !(axes & AXIS(axis) && size_follows_batch(tracer, x->shape.dims[axis])));
}

// Zero is both fixed and a multiple of the batch.
static bool is_multiple(Value number) {
  return number.follows_batch || real_of(number) == 0;
}

bool result_follows_batch(Tracer *tracer, Span span, Op op, Value a, Value b) {
  if (!a.follows_batch && !b.follows_batch)
    return false;
  if (op == OP_MUL) {
    Value factor = a.follows_batch ? b : a;
    require_of_batch(tracer, span, !factor.follows_batch && real_of(factor) == floor(real_of(factor)));
    return true;
  }
  if ((op == OP_DIV || op == OP_FLOOR_DIV) && !b.follows_batch) {
    double share = real_of(a) / (double)tracer->twin_batch / real_of(b);
    require_of_batch(tracer, span, b.kind == VALUE_INT && share == floor(share));
    return true;
  }
  require_of_batch(tracer, span, is_multiple(a) && is_multiple(b));
  return op == OP_ADD || op == OP_SUB || op == OP_MOD; // it cancels in a ratio or a comparison
}
