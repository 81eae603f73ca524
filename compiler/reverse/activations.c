// The gradients of activations. Most read the input alone, so that the planner need not keep the output too.
#include <math.h>

#include "reverse/terms.h"

static void give_slope(const Step *s, Node *slope) {
  step_give(s, 0, mul(s, s->g, slope));
}

// exp(x) for the branch where x is at most 0. It stays finite in the other, whose gradient is 0 times this.
static Node *exp_of_negative(const Step *s, Node *x) {
  return apply(s, OP_EXP, except_where(s, is(s, x, OP_GT, 0), x));
}

// A threshold that is not positive is never reached.
static Node *limit_of(const Step *s, Node *threshold) {
  Node *never = build_like(s->graph, threshold, INFINITY);
  return build_where(s->graph, is(s, threshold, OP_GT, 0), threshold, never);
}

static Node *softplus_slope(const Step *s, Node *x, Node *limit) {
  Node *linear = holds(s, x, OP_GT, limit);
  Node *one = build_like(s->graph, x, 1);
  return build_where(s->graph, linear, one, apply(s, OP_SIGMOID, x));
}

// The slope of x sigmoid(u), given u and x du/dx.
static Node *gated_slope(const Step *s, Node *u, Node *x_du) {
  Node *gate = apply(s, OP_SIGMOID, u);
  return mul(s, gate, plus(s, 1, mul(s, x_du, one_less(s, gate))));
}

static void reverse_relu(const Step *s) {
  const Node *slope = constant_under(s->x[1]);
  if (slope && slope->attr.value == 0) {
    GIVE(s, 0, except_where(s, is(s, s->x[0], OP_LE, 0), s->g));
    return;
  }
  Node *positive = is(s, s->x[0], OP_GT, 0);
  GIVE(s, 0, build_where(s->graph, positive, s->g, mul(s, s->g, s->x[1])));
  GIVE(s, 1, except_where(s, positive, mul(s, s->g, s->x[0])));
}

static void reverse_sigmoid(const Step *s) {
  give_slope(s, mul(s, s->node, one_less(s, s->node)));
}

static void reverse_tanh(const Step *s) {
  give_slope(s, one_less(s, mul(s, s->node, s->node)));
}

static void reverse_mish(const Step *s) {
  GIVE(s, 0, mul(s, s->g, build_binary(s->graph, OP_MISH_SLOPE, s->x[0], s->x[1])));
}

// The slope is t + x w q, with t = tanh(sp), w = 1 - t^2 and q = 1 - exp(-sp). Its own slope is
// w (sp' + q) + x w sp' (1 - q - 2 t q), in which w reaches 0 long before x could overflow.
static void reverse_mish_slope(const Step *s) {
  Node *x = s->x[0], *limit = limit_of(s, s->x[1]);
  Node *in_tail = holds(s, x, OP_LT, apply(s, OP_NEG, limit));
  Node *tail = exp_of_negative(s, x);
  Node *sp = build_where(s->graph, in_tail, tail, build_binary(s->graph, OP_SOFTPLUS, x, s->x[1]));
  Node *sp_slope = build_where(s->graph, in_tail, tail, softplus_slope(s, x, limit));
  Node *t = apply(s, OP_TANH, sp);
  Node *w = one_less(s, mul(s, t, t));
  Node *q = apply(s, OP_NEG, apply(s, OP_EXPM1, apply(s, OP_NEG, sp)));
  Node *bend = one_less(s, mul(s, q, plus(s, 1, times(s, 2, t))));
  Node *first = mul(s, w, add(s, sp_slope, q));
  GIVE(s, 0, mul(s, s->g, add(s, first, mul(s, bend, mul(s, x, mul(s, w, sp_slope))))));
}

static void reverse_softplus(const Step *s) {
  GIVE(s, 0, mul(s, s->g, softplus_slope(s, s->x[0], limit_of(s, s->x[1]))));
}

static void reverse_silu(const Step *s) {
  give_slope(s, gated_slope(s, s->x[0], s->x[0]));
}

static Node *normal_density(const Step *s, Node *x) {
  return times(s, M_2_SQRTPI * M_SQRT1_2 / 2, apply(s, OP_EXP, times(s, -0.5, mul(s, x, x))));
}

static void reverse_normal_cdf(const Step *s) {
  give_slope(s, normal_density(s, s->x[0]));
}

static void reverse_gelu(const Step *s) {
  Node *x = s->x[0], *below = apply(s, OP_NORMAL_CDF, x);
  give_slope(s, add(s, below, mul(s, x, normal_density(s, x))));
}

// As (1 + tanh(v)) / 2 is sigmoid(2 v), this gelu is x sigmoid(u), with u = c (x + k x^3).
static void reverse_gelu_tanh(const Step *s) {
  const double c = 2 * M_2_SQRTPI * M_SQRT1_2, k = 0.044715;
  Node *x = s->x[0], *square = mul(s, x, x);
  Node *u = mul(s, x, plus(s, c, times(s, c * k, square)));
  give_slope(s, gated_slope(s, u, mul(s, x, plus(s, c, times(s, 3 * c * k, square)))));
}

static void reverse_elu(const Step *s) {
  Node *x = s->x[0], *curved = is(s, x, OP_LE, 0);
  GIVE(s, 0, build_where(s->graph, curved, mul(s, s->g, mul(s, s->x[1], exp_of_negative(s, x))), s->g));
  GIVE(s, 1, only_where(s, curved, mul(s, s->g, apply(s, OP_EXPM1, x))));
}

static void reverse_hardswish(const Step *s) {
  Node *x = s->x[0];
  Node *between = mul(s, s->g, plus(s, 0.5, times(s, 1.0 / 3, x)));
  Node *unless_flat = build_where(s->graph, is(s, x, OP_GE, 3), s->g, between);
  step_give(s, 0, except_where(s, is(s, x, OP_LE, -3), unless_flat));
}

RuleTable activation_rules = {
    [OP_RELU] = reverse_relu,
    [OP_SIGMOID] = reverse_sigmoid,
    [OP_TANH] = reverse_tanh,
    [OP_MISH] = reverse_mish,
    [OP_MISH_SLOPE] = reverse_mish_slope,
    [OP_SOFTPLUS] = reverse_softplus,
    [OP_SILU] = reverse_silu,
    [OP_NORMAL_CDF] = reverse_normal_cdf,
    [OP_GELU] = reverse_gelu,
    [OP_GELU_TANH] = reverse_gelu_tanh,
    [OP_ELU] = reverse_elu,
    [OP_HARDSWISH] = reverse_hardswish,
};
