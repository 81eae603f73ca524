// Operations that rearrange a tensor's elements, and those that ask about shapes and lists.
#include <inttypes.h>
#include <math.h>

#include "front/batch.h"
#include "front/builtins.h"
#include "front/operands.h"
#include "graph/compose.h"

static Value run_shape(const Call *call) {
  Shape shape = shape_of(numeric_argument(call, "x"));
  Value *sizes = make_values(call->tracer, call->span, shape.rank);
  for (int axis = 0; axis < shape.rank; axis++) {
    sizes[axis] = int_value(shape.dims[axis]);
    sizes[axis].follows_batch = size_follows_batch(call->tracer, shape.dims[axis]);
  }
  return list_value(sizes, shape.rank);
}

static Value run_len(const Call *call) {
  Value list = argument(call, "list");
  if (list.kind == VALUE_TENSOR)
    fail_call(call, "it counts a list's items; the size of a tensor's first axis is shape(x)[0]");
  if (list.kind != VALUE_LIST)
    fail_argument(call, "list", "a list");
  return int_value(list.count);
}

static Value run_reshape(const Call *call) {
  Node *x = tensor_argument(call, "x");
  Value dims = argument(call, "dims");
  if (dims.kind != VALUE_LIST)
    fail_argument(call, "dims", "a list of sizes");
  check_rank(call->tracer, call->span, dims.count);
  Shape shape = {.rank = dims.count};
  int open_axis = -1;
  for (int axis = 0; axis < dims.count; axis++) {
    Value size = dims.items[axis];
    bool is_open = size.kind == VALUE_INT && size.integer == -1 && open_axis < 0;
    if (!is_open && (size.kind != VALUE_INT || size.integer < 1))
      fail_call(call, "sizes are positive integers, and at most one -1, not %s%s",
                describe(call->arena, dims), integer_advice(size));
    open_axis = is_open ? axis : open_axis;
    shape.dims[axis] = is_open ? 1 : size.integer;
  }
  int64_t count = shape_count(checked_shape(call->tracer, call->span, shape));
  if (open_axis >= 0 ? node_count(x) % count != 0 : node_count(x) != count)
    fail_call(call, "%s has %" PRId64 " elements, but %s holds %s%" PRId64, describe_tensor(call, x),
              node_count(x), describe(call->arena, dims), open_axis >= 0 ? "a multiple of " : "", count);
  if (open_axis >= 0)
    shape.dims[open_axis] = node_count(x) / count;
  return tensor_value(build_reshape(call->graph, x, shape));
}

static Value run_flatten(const Call *call) {
  Node *x = tensor_argument(call, "x");
  if (x->shape.rank == 0)
    fail_argument(call, "x", "a tensor with at least one axis");
  return tensor_value(
      build_reshape(call->graph, x, SHAPE(x->shape.dims[0], node_count(x) / x->shape.dims[0])));
}

static Value run_transpose(const Call *call) {
  Node *x = tensor_argument(call, "x");
  Value list = argument(call, "order");
  if (list.kind != VALUE_LIST || list.count != x->shape.rank)
    fail_argument(call, "order", "a list of all the %d axes of %s", x->shape.rank, describe_tensor(call, x));
  if (list.count == 0)
    return tensor_value(x);
  axes_argument(call, "order", x);
  int32_t order[MAX_RANK] = {0};
  for (int axis = 0; axis < list.count; axis++)
    order[axis] = as_axis(call, "order", list.items[axis], x, x->shape.rank);
  return tensor_value(build_transpose(call->graph, x, order));
}

static Value run_unsqueeze(const Call *call) {
  Node *x = tensor_argument(call, "x");
  check_rank(call->tracer, call->span, x->shape.rank + 1);
  int axis = as_axis(call, "axis", argument(call, "axis"), x, x->shape.rank + 1);
  return tensor_value(build_reshape(call->graph, x, shape_insert(x->shape, axis, 1)));
}

static Value run_expand(const Call *call) {
  Node *x = tensor_argument(call, "x");
  Shape shape = dims_argument(call, "dims"), joint;
  if (!shape_broadcast(x->shape, shape, &joint) || !shape_equal(joint, shape))
    fail_call(call, "%s cannot be broadcast to %s", describe_tensor(call, x), shape_text(call->arena, shape));
  return tensor_value(build_broadcast(call->graph, x, shape));
}

static Value run_flip(const Call *call) {
  Node *x = tensor_argument(call, "x");
  return tensor_value(build_flip(call->graph, x, axis_argument(call, "axis", x)));
}

static Value run_concat(const Call *call) {
  Value list = argument(call, "list");
  if (list.kind != VALUE_LIST || list.count == 0)
    fail_argument(call, "list", "a list of tensors, as in concat([a, b])");
  Type type = TYPE_BOOL;
  for (int at = 0; at < list.count; at++) {
    if (list.items[at].kind != VALUE_TENSOR)
      fail_argument(call, "list", "a list of tensors");
    type = promoted(type, list.items[at].tensor->type);
  }
  Node *first = list.items[0].tensor;
  int axis = axis_argument(call, "axis", first);
  spend(call->tracer, call->span, list.count);
  Node **parts = NEW_ARRAY(call->arena, Node *, list.count);
  for (int at = 0; at < list.count; at++) {
    Node *part = list.items[at].tensor;
    if (!shape_equal(shape_with(part->shape, axis, 1), shape_with(first->shape, axis, 1)))
      fail_call(call, "%s and %s must have the same sizes on every axis but %d", describe_tensor(call, first),
                describe_tensor(call, part), axis);
    require_of_batch(call->tracer, call->span,
                     size_follows_batch(call->tracer, part->shape.dims[axis]) ==
                         size_follows_batch(call->tracer, first->shape.dims[axis]));
    parts[at] = build_cast(call->graph, part, type);
    check_node_count(call->tracer, call->span, 0);
  }
  return tensor_value(list.count == 1 ? parts[0] : build_concat(call->graph, list.count, parts, axis));
}

typedef enum { PAD_CONSTANT, PAD_REFLECT, PAD_REPLICATE } PadMode;

static int64_t pad_width(const Call *call, Value pair, int side) {
  if (pair.kind != VALUE_LIST || pair.count != 2 || pair.items[side].kind != VALUE_INT ||
      pair.items[side].integer < -MAX_ELEMENTS || pair.items[side].integer > MAX_ELEMENTS)
    fail_argument(call, "widths", "a list of [before, after] pairs of integers, as in [[1, 1], [2, 2]]");
  return pair.items[side].integer;
}

// A negative width takes cells away.
static Node *pad_axis(const Call *call, Node *x, int axis, Value pair, PadMode mode, double value) {
  int64_t before = pad_width(call, pair, 0), after = pad_width(call, pair, 1);
  int64_t kept = x->shape.dims[axis] + min64(before, 0) + min64(after, 0);
  if (kept < 1)
    fail_call(call, "widths %s leave nothing of axis %d of %s", describe(call->arena, pair), axis,
              describe_tensor(call, x));
  require_fixed_axes(call->tracer, call->span, x, before || after ? AXIS(axis) : 0);
  if (kept < x->shape.dims[axis])
    x = build_slice(call->graph, x, axis, max64(-before, 0), 1, kept);
  before = max64(before, 0);
  after = max64(after, 0);
  if (before + after == 0)
    return x;
  checked_shape(call->tracer, call->span, shape_with(x->shape, axis, before + kept + after));
  if (mode == PAD_CONSTANT)
    return build_pad(call->graph, x, axis, before, 1, before + kept + after, value);
  if (mode == PAD_REFLECT && max64(before, after) >= kept)
    fail_call(call, "axis %d of %s is too short to reflect by %s: the most is %" PRId64, axis,
              describe_tensor(call, x), describe(call->arena, pair), kept - 1);
  return build_border(call->graph, x, axis, before, after, mode == PAD_REFLECT);
}

static Value run_pad(const Call *call) {
  Node *x = tensor_argument(call, "x");
  double value = real_argument(call, "value", -INFINITY, INFINITY);
  if (value != floor(value) || fabs(value) > INT32_MAX)
    x = build_cast(call->graph, x, TYPE_FLOAT);
  else if (value != 0 && value != 1)
    x = build_cast(call->graph, x, promoted(x->type, TYPE_INT));
  PadMode mode = choice_argument(call, "mode", (const char *[]){"constant", "reflect", "replicate", NULL});
  Value widths = argument(call, "widths");
  if (widths.kind != VALUE_LIST || widths.count > x->shape.rank)
    fail_argument(call, "widths", "a [before, after] pair for each of the last axes of %s",
                  describe_tensor(call, x));
  for (int at = 0; at < widths.count; at++)
    x = pad_axis(call, x, x->shape.rank - widths.count + at, widths.items[at], mode, value);
  return tensor_value(x);
}

static Value run_gather(const Call *call) {
  Node *x = tensor_argument(call, "x"), *index = int_argument(call, "index");
  int axis = axis_argument(call, "axis", x);
  bool fits = index->shape.rank == x->shape.rank;
  for (int other = 0; other < x->shape.rank; other++)
    fits &= other == axis || index->shape.dims[other] <= x->shape.dims[other];
  if (!fits)
    fail_argument(call, "index", "of the same rank as %s, and no larger off axis %d",
                  describe_tensor(call, x), axis);
  for (int other = 0; other < x->shape.rank; other++)
    if (other != axis && index->shape.dims[other] < x->shape.dims[other])
      x = build_slice(call->graph, x, other, 0, 1, index->shape.dims[other]);
  index = require_range(call->tracer, call->span, index, 0, x->shape.dims[axis] - 1, "gather: an index");
  return tensor_value(build_gather(call->graph, x, index, axis));
}

static Value run_take(const Call *call) {
  Node *x = tensor_argument(call, "x"), *index = int_argument(call, "index");
  int axis = axis_argument(call, "axis", x);
  check_rank(call->tracer, call->span, x->shape.rank - 1 + index->shape.rank);
  index = require_range(call->tracer, call->span, index, 0, x->shape.dims[axis] - 1, "take: an index");
  return tensor_value(build_take(call->graph, x, index, axis));
}

const Builtin shape_builtins[] = {
    {"shape(x)", .run = run_shape},
    {"len(list)", .run = run_len, .takes_sizes = true},
    {"reshape(x, dims)", .run = run_reshape, .takes_sizes = true},
    {"flatten(x)", .run = run_flatten},
    {"transpose(x, order)", .run = run_transpose},
    {"unsqueeze(x, axis)", .run = run_unsqueeze},
    {"expand(x, dims)", .run = run_expand, .takes_sizes = true},
    {"flip(x, axis)", .run = run_flip},
    {"concat(list, axis=1)", .run = run_concat},
    {"pad(x, widths, value=0, mode=\"constant\")", .run = run_pad},
    {"gather(x, index, axis=-1)", .run = run_gather},
    {"take(x, index, axis=0)", .run = run_take},
    {0},
};
