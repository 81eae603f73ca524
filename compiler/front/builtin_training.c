// What serves training: dropout, augmentation, losses and gradients.
#include "front/builtins.h"
#include "front/operands.h"
#include "graph/compose.h"
#include "reverse/reverse.h"

static Value run_dropout(const Call *call) {
  Node *x = float_argument(call, "x");
  double rate = real_argument(call, "rate", 0, 1);
  return tensor_value(call->tracer->training ? build_dropout(call->graph, call->tracer->net, x, rate) : x);
}

static Node *draw_for_each_row(const Call *call, const Node *x) {
  return build_uniform(call->graph, call->tracer->net, shape_reduced(x->shape, ~AXIS(0)));
}

static Value run_random_flip(const Call *call) {
  Node *x = tensor_argument(call, "x");
  if (x->shape.rank < 2)
    fail_argument(call, "x", "of shape [N, ..., W]");
  if (!call->tracer->training)
    return tensor_value(x);
  Node *flips = build_with_number(call->graph, OP_LT, draw_for_each_row(call, x), 0.5);
  return tensor_value(build_where(call->graph, flips, build_flip(call->graph, x, x->shape.rank - 1), x));
}

static Node *shift_randomly(const Call *call, Node *x, int axis, int64_t margin) {
  Graph *graph = call->graph;
  Node *padded = build_pad(graph, x, axis, margin, 1, x->shape.dims[axis] + 2 * margin, 0);
  Node *scaled = build_with_number(graph, OP_MUL, draw_for_each_row(call, x), (double)(2 * margin + 1));
  Node *start =
      build_with_number(graph, OP_MINIMUM, build_cast(graph, scaled, TYPE_INT), (double)(2 * margin));
  return build_gather(graph, padded, build_add(graph, build_iota(graph, x->shape, axis), start), axis);
}

static Value run_random_crop(const Call *call) {
  image_argument(call, "x");
  Node *x = tensor_argument(call, "x");
  PerAxis margin = per_axis_argument(call, "pad", x, 0);
  for (int axis = 2; axis < x->shape.rank && call->tracer->training; axis++)
    x = margin.at[axis - 2] > 0 ? shift_randomly(call, x, axis, margin.at[axis - 2]) : x;
  return tensor_value(x);
}

static const char *advice_on_labels(const Call *call, Value labels) {
  Value logits = argument(call, "logits");
  if (type_of(labels) == TYPE_FLOAT)
    return type_of(logits) != TYPE_FLOAT ? ": the logits come first, and then the labels" : "";
  if (shape_of(labels).rank + 1 < shape_of(logits).rank)
    return ": for one label a row, `flatten` or pool before the last layer";
  bool fits_channels = shape_equal(shape_of(labels), shape_without(shape_of(logits), AXIS(1)));
  return fits_channels ? ": for classes on axis 1, add `axis=1`" : "";
}

static Value run_cross_entropy(const Call *call) {
  Node *logits = float_argument(call, "logits");
  int axis = axis_argument(call, "axis", logits);
  Shape shape = shape_without(logits->shape, AXIS(axis));
  Value given = numeric_argument(call, "labels");
  if (type_of(given) == TYPE_FLOAT || !shape_equal(shape_of(given), shape))
    fail_with_advice(call, "labels",
                     arena_printf(call->arena, "class numbers, int%s for the logits %s",
                                  shape_text(call->arena, shape), describe_tensor(call, logits)),
                     advice_on_labels(call, given));
  Node *labels = require_range(call->tracer, call->span, int_argument(call, "labels"), INT32_MIN,
                               logits->shape.dims[axis] - 1, "cross_entropy: a label");
  labels = build_reshape(call->graph, labels, shape_with(logits->shape, axis, 1));
  Node *losses =
      build_cross_entropy(call->graph, logits, labels, axis, real_argument(call, "smoothing", 0, 1));
  return tensor_value(build_reshape(call->graph, losses, shape));
}

// Gives a loss's two arguments as floats, of which one has the shape that both broadcast to.
static void read_pair(const Call *call, Node **a, Node **b) {
  *a = float_argument(call, call->arguments[0].name);
  *b = float_argument(call, call->arguments[1].name);
  Shape shape =
      common_shape(call->tracer, call->span, call->name, 2, (Value[]){tensor_value(*a), tensor_value(*b)});
  if (shape_count(shape) != node_count(*a) && shape_count(shape) != node_count(*b))
    fail_call(call,
              "%s and %s would both be broadcast, to %s, which compares every row with every other: "
              "reshape one to match",
              describe_tensor(call, *a), describe_tensor(call, *b), shape_text(call->arena, shape));
}

static Value run_mse(const Call *call) {
  Node *a, *b;
  read_pair(call, &a, &b);
  Node *difference = build_sub(call->graph, a, b);
  return tensor_value(build_mul(call->graph, difference, difference));
}

// (1 - t) * x + softplus(-x)
static Value run_binary_cross_entropy(const Call *call) {
  Graph *graph = call->graph;
  Node *logits, *targets;
  read_pair(call, &logits, &targets);
  Node *linear = build_mul(graph, build_sub(graph, build_like(graph, targets, 1), targets), logits);
  return tensor_value(
      build_add(graph, linear, build_with_number(graph, OP_SOFTPLUS, build_unary(graph, OP_NEG, logits), 0)));
}

static Value run_stop_grad(const Call *call) {
  Node *x = tensor_argument(call, "x");
  return tensor_value(x->type == TYPE_FLOAT ? build_unary(call->graph, OP_STOP_GRAD, x) : x);
}

static Value run_grad(const Call *call) {
  Value given = argument(call, "x");
  if (given.kind != VALUE_TENSOR || given.tensor->type != TYPE_FLOAT)
    fail_argument(call, "x", "a float tensor");
  Node *x = given.tensor, *y = float_argument(call, "y"), *gradient;
  Node *seed = broadcast_floats(call->tracer, call->span, "the seed", argument(call, "seed"), y->shape);
  int64_t between = max64(y->id - x->id, 0);
  spend(call->tracer, call->span, between);
  check_node_count(call->tracer, call->span, 2 * between);
  const Node *stuck = reverse_graph(call->graph, y, seed, 1, &x, &gradient);
  if (stuck)
    fail_with_note(call->tracer, call->span,
                   "grad: the gradient of a recurrent layer or of attention cannot be reversed again",
                   stuck->origin.span, "it is this one");
  // The gradient may be a node that reversal shares with other results, which a later `grad` must tell apart.
  return tensor_value(gradient ? build_unary(call->graph, OP_COPY, gradient) : build_like(call->graph, x, 0));
}

const Builtin training_builtins[] = {
    {"dropout(x, rate)", .run = run_dropout},
    {"random_flip(x)", .run = run_random_flip},
    {"random_crop(x, pad)", .run = run_random_crop},
    {"cross_entropy(logits, labels, smoothing=0, axis=-1)", .run = run_cross_entropy},
    {"binary_cross_entropy(logits, targets)", .run = run_binary_cross_entropy},
    {"mse(a, b)", .run = run_mse},
    {"grad(y, x, seed=1)", .run = run_grad},
    {"stop_grad(x)", .run = run_stop_grad},
    {0},
};
