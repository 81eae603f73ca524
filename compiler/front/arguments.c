#include "front/arguments.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "front/batch.h"
#include "front/operands.h"

static const Argument *find_argument(const Call *call, const char *name) {
  const Argument *found = call->arguments;
  while (strcmp(found->name, name) != 0) {
    found++;
    assert(found < call->arguments + call->argument_count);
  }
  return found;
}

Value argument(const Call *call, const char *name) {
  return find_argument(call, name)->value;
}

bool is_given(const Call *call, const char *name) {
  return argument(call, name).kind != VALUE_NONE;
}

const char *describe_tensor(const Call *call, Node *x) {
  return describe(call->arena, tensor_value(x));
}

_Noreturn void fail_call(const Call *call, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vprintf(call->arena, format, arguments);
  va_end(arguments);
  fail(call->tracer, call->span, "%s: %s", call->name, message);
}

_Noreturn void fail_with_advice(const Call *call, const char *name, const char *requirement,
                                const char *advice) {
  const Argument *wrong = find_argument(call, name);
  fail(call->tracer, wrong->span, "%s: `%s` must be %s, not %s%s", call->name, name, requirement,
       describe(call->arena, wrong->value), advice);
}

_Noreturn void fail_argument(const Call *call, const char *name, const char *requirement, ...) {
  va_list arguments;
  va_start(arguments, requirement);
  const char *text = arena_vprintf(call->arena, requirement, arguments);
  va_end(arguments);
  fail_with_advice(call, name, text, "");
}

bool bool_argument(const Call *call, const char *name) {
  Value value = argument(call, name);
  if (value.kind != VALUE_BOOL && !(value.kind == VALUE_INT && (value.integer == 0 || value.integer == 1)))
    fail_argument(call, name, "true or false");
  return value.integer;
}

double real_argument(const Call *call, const char *name, double least, double greatest) {
  Value value = argument(call, name);
  if (!is_number(value))
    fail_argument(call, name, "a number that is known at compile time");
  double real = real_of(value);
  if (real >= least && real <= greatest)
    return real;
  if (isinf(least))
    fail_argument(call, name, "a number");
  if (isinf(greatest))
    fail_argument(call, name, "at least %g", least);
  fail_argument(call, name, "from %g to %g", least, greatest);
}

// `value` is the argument or an item of it.
static int64_t as_integer(const Call *call, const char *name, Value value, int64_t least,
                          const char *requirement) {
  if (value.kind != VALUE_INT || value.integer < least)
    fail_with_advice(call, name, requirement, integer_advice(value));
  if (value.integer > MAX_ELEMENTS)
    fail_argument(call, name, "at most %d", MAX_ELEMENTS);
  return value.integer;
}

int64_t size_argument(const Call *call, const char *name) {
  return as_integer(call, name, argument(call, name), 1, "a positive integer");
}

Shape dims_argument(const Call *call, const char *name) {
  Value given = argument(call, name);
  Value dims = given.kind == VALUE_LIST ? given : list_value(&given, 1);
  check_rank(call->tracer, call->span, dims.count);
  Shape shape = {.rank = dims.count};
  for (int axis = 0; axis < dims.count; axis++)
    shape.dims[axis] = as_integer(call, name, dims.items[axis], 1, "a list of positive integers");
  return checked_shape(call->tracer, call->span, shape);
}

int choice_argument(const Call *call, const char *name, const char *const *choices) {
  Value value = argument(call, name);
  for (int at = 0; choices[at]; at++)
    if (value.kind == VALUE_STRING && strcmp(value.string, choices[at]) == 0)
      return at;
  Words quoted = {0};
  for (int at = 0; choices[at]; at++)
    PUSH(call->arena, quoted, arena_printf(call->arena, "\"%s\"", choices[at]));
  fail_argument(call, name, "%s", join_words(call->arena, quoted, "or"));
}

int as_axis(const Call *call, const char *name, Value value, const Node *x, int rank) {
  if (value.kind != VALUE_INT)
    fail_with_advice(call, name, "given in integers", integer_advice(value));
  if (rank == 0)
    fail_call(call, "a scalar has no axis %" PRId64, value.integer);
  if (value.integer < -rank || value.integer >= rank)
    fail(call->tracer, find_argument(call, name)->span,
         "%s: axis %" PRId64 " is out of range for shape %s: it can be 0 to %d, or -%d to -1 from the end",
         call->name, value.integer, shape_text(call->arena, x->shape), rank - 1, rank);
  return (int)(value.integer < 0 ? value.integer + rank : value.integer);
}

int axis_argument(const Call *call, const char *name, const Node *x) {
  return as_axis(call, name, argument(call, name), x, x->shape.rank);
}

Axes axes_argument(const Call *call, const char *name, const Node *x) {
  Value list = argument(call, name);
  if (list.kind != VALUE_LIST)
    return AXIS(axis_argument(call, name, x));
  Axes axes = 0;
  for (int at = 0; at < list.count; at++) {
    Axes axis = AXIS(as_axis(call, name, list.items[at], x, x->shape.rank));
    if (axes & axis)
      fail_argument(call, name, "a list that names each axis once");
    axes |= axis;
  }
  if (!axes)
    fail_argument(call, name, "at least one axis");
  return axes;
}

PerAxis per_axis_argument(const Call *call, const char *name, const Node *x, int64_t least) {
  Value value = argument(call, name);
  int count = x->shape.rank - 2;
  if (value.kind == VALUE_LIST && value.count != count)
    fail_argument(call, name, "one number, or a list of %d for the spatial axes of %s", count,
                  shape_text(call->arena, x->shape));
  PerAxis result = {0};
  for (int axis = 0; axis < count; axis++)
    result.at[axis] = as_integer(call, name, value.kind == VALUE_LIST ? value.items[axis] : value, least,
                                 least > 0 ? "a positive integer, or one for each spatial axis"
                                           : "an integer from 0, or one for each spatial axis");
  return result;
}

Value numeric_argument(const Call *call, const char *name) {
  Value value = argument(call, name);
  if (!is_numeric(value))
    fail_with_advice(call, name, "a tensor", value.kind == VALUE_LIST ? ": `tensor(list)` makes one" : "");
  return value;
}

Node *tensor_argument(const Call *call, const char *name) {
  Value value = numeric_argument(call, name);
  return as_tensor(call->tracer, call->span, value, type_of(value));
}

Node *float_argument(const Call *call, const char *name) {
  return as_tensor(call->tracer, call->span, numeric_argument(call, name), TYPE_FLOAT);
}

Node *int_argument(const Call *call, const char *name) {
  Value value = numeric_argument(call, name);
  if (type_of(value) == TYPE_FLOAT)
    fail_with_advice(call, name, "ints", ": declare the input as `int`, or convert it with `int(x)`");
  return as_tensor(call->tracer, call->span, value, TYPE_INT);
}

Node *ranked_argument(const Call *call, const char *name, int least, int greatest, const char *form) {
  Node *x = float_argument(call, name);
  if (x->shape.rank < least || x->shape.rank > greatest)
    fail_argument(call, name, "of shape %s", form);
  return x;
}

Node *shaped_argument(const Call *call, const char *name, Shape shape) {
  Node *x = float_argument(call, name);
  if (!shape_equal(x->shape, shape))
    fail_argument(call, name, "of shape %s", shape_text(call->arena, shape));
  return x;
}

Node *image_argument(const Call *call, const char *name) {
  Node *x = ranked_argument(call, name, 3, 2 + MAX_SPATIAL, "[N, C, L], [N, C, H, W] or [N, C, D, H, W]");
  require_fixed_axes(call->tracer, call->span, x, ~ALL_AXES(2));
  return x;
}
