// The gradients of closed forms, views, reductions and products.
#include "reverse/terms.h"

static Node *total(const Step *s, Node *x) {
  return build_reduce(s->graph, OP_SUM, x, s->node->attr.axes);
}

static double count_along_axes(const Step *s, const Node *x) {
  return (double)shape_count_of(x->shape, s->node->attr.axes);
}

// Each element's place among those that are reduced with it, as OP_ARGMAX counts.
static Node *place_along_axes(const Step *s, Shape shape) {
  Node *place = NULL;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (!(s->node->attr.axes & AXIS(axis)))
      continue;
    Node *index = build_iota(s->graph, shape, axis);
    place = place ? add(s, times(s, (double)shape.dims[axis], place), index) : index;
  }
  return place ? place : build_constant(s->graph, TYPE_INT, shape, 0);
}

static void reverse_normalized(const Step *s) {
  double share = 1 / count_along_axes(s, s->node);
  Node *shift = times(s, share, total(s, s->g));
  Node *tilt = times(s, share, total(s, mul(s, s->g, s->node)));
  Node *centred = sub(s, s->g, shift);
  step_give(s, 1, mul(s, sub(s, centred, mul(s, s->node, tilt)), s->x[2]));
}

static void reverse_softmax(const Step *s) {
  step_give(s, 1, mul(s, s->node, sub(s, s->g, total(s, mul(s, s->g, s->node)))));
}

static void reverse_log_softmax(const Step *s) {
  Node *softmax = apply(s, OP_EXP, s->node);
  step_give(s, 1, sub(s, s->g, mul(s, softmax, total(s, s->g))));
}

static void reverse_cross_entropy(const Step *s) {
  Node *labels = s->x[2], *softmax = s->x[3];
  double smoothing = s->node->attr.value, spread = smoothing / count_along_axes(s, softmax);
  Node *is_label = holds(s, place_along_axes(s, softmax->shape), OP_EQ, labels);
  Node *peak = build_like(s->graph, softmax, 1 - smoothing + spread);
  Node *target = build_where(s->graph, is_label, peak, build_like(s->graph, softmax, spread));
  Node *gradient = mul(s, sub(s, softmax, target), s->g);
  step_give(s, 1, only_where(s, is(s, labels, OP_GE, 0), gradient));
}

static void reverse_reshape(const Step *s) {
  step_give(s, 0, build_reshape(s->graph, s->g, s->x[0]->shape));
}

static void reverse_transpose(const Step *s) {
  int32_t inverse[MAX_RANK] = {0};
  for (int axis = 0; axis < s->node->shape.rank; axis++)
    inverse[s->node->attr.order[axis]] = axis;
  step_give(s, 0, build_transpose(s->graph, s->g, inverse));
}

static void reverse_broadcast(const Step *s) {
  Axes stretched = 0;
  for (int axis = 0; axis < s->node->shape.rank; axis++)
    if (s->node->shape.dims[axis] != s->x[0]->shape.dims[axis])
      stretched |= AXIS(axis);
  step_give(s, 0, build_reduce(s->graph, OP_SUM, s->g, stretched));
}

static int64_t operand_size(const Step *s, int operand) {
  return s->x[operand]->shape.dims[s->node->attr.axis];
}

static void reverse_pad(const Step *s) {
  Attributes at = s->node->attr;
  step_give(s, 0, build_slice(s->graph, s->g, at.axis, at.start, at.step, operand_size(s, 0)));
}

static void reverse_window(const Step *s) {
  Attributes at = s->node->attr;
  step_give(s, 0, build_unwindow_sum(s->graph, s->g, at.axis, at.start, at.step, operand_size(s, 0)));
}

// A cell's copies are only ever summed, so they all have the gradient of the first.
static void reverse_unwindow(const Step *s) {
  Attributes at = s->node->attr;
  int last = s->node->shape.rank - 1;
  Node *first = build_slice(s->graph, s->g, last, 0, 1, 1);
  Node *cells = build_reshape(s->graph, first, shape_without(first->shape, AXIS(last)));
  int64_t width = s->x[0]->shape.dims[last];
  step_give(s, 0, build_window(s->graph, cells, at.axis, at.start, at.step, operand_size(s, 0), width, 0));
}

static void reverse_concat(const Step *s) {
  int64_t start = 0;
  for (int at = 0; at < s->node->operand_count; start += operand_size(s, at++))
    GIVE(s, at, build_slice(s->graph, s->g, s->node->attr.axis, start, 1, operand_size(s, at)));
}

static void reverse_gather(const Step *s) {
  step_give(s, 0, build_scatter(s->graph, s->g, s->x[1], s->node->attr.axis, operand_size(s, 0)));
}

static void reverse_scatter(const Step *s) {
  step_give(s, 0, build_gather(s->graph, s->g, s->x[1], s->node->attr.axis));
}

static void reverse_sum(const Step *s) {
  step_give(s, 0, build_broadcast(s->graph, s->g, s->x[0]->shape));
}

static void reverse_mean(const Step *s) {
  Node *share = times(s, 1 / count_along_axes(s, s->x[0]), s->g);
  step_give(s, 0, build_broadcast(s->graph, share, s->x[0]->shape));
}

static void reverse_variance(const Step *s) {
  Node *x = s->x[0];
  Node *centred = sub(s, x, build_reduce(s->graph, OP_MEAN, x, s->node->attr.axes));
  step_give(s, 0, mul(s, centred, times(s, 2 / count_along_axes(s, x), s->g)));
}

// Ties share the gradient equally.
static void reverse_extreme(const Step *s) {
  Node *chosen = holds(s, s->x[0], OP_EQ, s->node);
  Node *ties = total(s, build_cast(s->graph, chosen, TYPE_FLOAT));
  step_give(s, 0, only_where(s, chosen, build_div(s->graph, s->g, ties)));
}

static void reverse_max_first(const Step *s) {
  Node *first = build_reduce(s->graph, OP_ARGMAX, s->x[0], s->node->attr.axes);
  step_give(s, 0, only_where(s, holds(s, place_along_axes(s, s->x[0]->shape), OP_EQ, first), s->g));
}

static void reverse_matmul(const Step *s) {
  GIVE(s, 0, build_matmul(s->graph, s->g, build_swap_last(s->graph, s->x[1])));
  GIVE(s, 1, build_matmul(s->graph, build_swap_last(s->graph, s->x[0]), s->g));
}

// The three convolutions are the three partial derivatives of one form, sum(conv(x, filters) * dy).
static void give_conv(const Step *s, int operand, Op op, Node *a, Node *b) {
  GIVE(s, operand, build_conv(s->graph, op, a, b, s->node->attr.conv, s->x[operand]->shape));
}

static void reverse_conv(const Step *s) {
  give_conv(s, 0, OP_CONV_GRAD_DATA, s->g, s->x[1]);
  give_conv(s, 1, OP_CONV_GRAD_FILTER, s->x[0], s->g);
}

static void reverse_conv_grad_data(const Step *s) {
  give_conv(s, 0, OP_CONV, s->g, s->x[1]);
  give_conv(s, 1, OP_CONV_GRAD_FILTER, s->g, s->x[0]);
}

static void reverse_conv_grad_filter(const Step *s) {
  give_conv(s, 0, OP_CONV_GRAD_DATA, s->x[1], s->g);
  give_conv(s, 1, OP_CONV, s->x[0], s->g);
}

RuleTable tensor_rules = {
    [OP_NORMALIZED] = reverse_normalized,
    [OP_SOFTMAX] = reverse_softmax,
    [OP_LOG_SOFTMAX] = reverse_log_softmax,
    [OP_CROSS_ENTROPY] = reverse_cross_entropy,
    [OP_RESHAPE] = reverse_reshape,
    [OP_TRANSPOSE] = reverse_transpose,
    [OP_BROADCAST] = reverse_broadcast,
    [OP_PAD] = reverse_pad,
    [OP_WINDOW] = reverse_window,
    [OP_UNWINDOW] = reverse_unwindow,
    [OP_CONCAT] = reverse_concat,
    [OP_GATHER] = reverse_gather,
    [OP_SUM] = reverse_sum,
    [OP_MAX] = reverse_extreme,
    [OP_MAX_FIRST] = reverse_max_first,
    [OP_MIN] = reverse_extreme,
    [OP_MEAN] = reverse_mean,
    [OP_VARIANCE] = reverse_variance,
    [OP_MATMUL] = reverse_matmul,
    [OP_CONV] = reverse_conv,
    [OP_CONV_GRAD_DATA] = reverse_conv_grad_data,
    [OP_CONV_GRAD_FILTER] = reverse_conv_grad_filter,
    [OP_SCATTER] = reverse_scatter,
};
