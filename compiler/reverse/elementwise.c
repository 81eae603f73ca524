// The gradients of arithmetic and of elementary functions.
#include <math.h>

#include "reverse/terms.h"

static void reverse_copy(const Step *s) {
  step_give(s, 0, s->g);
}

// The gradient of a staircase is 0, which is not the same as none: its weights still decay.
static void reverse_staircase(const Step *s) {
  for (int at = 0; at < s->node->operand_count; at++)
    GIVE(s, at, build_like(s->graph, s->g, 0));
}

static void reverse_neg(const Step *s) {
  step_give(s, 0, apply(s, OP_NEG, s->g));
}

static void reverse_add(const Step *s) {
  GIVE(s, 0, s->g);
  GIVE(s, 1, s->g);
}

static void reverse_sub(const Step *s) {
  GIVE(s, 0, s->g);
  GIVE(s, 1, apply(s, OP_NEG, s->g));
}

static void reverse_mul(const Step *s) {
  GIVE(s, 0, mul(s, s->g, s->x[1]));
  GIVE(s, 1, mul(s, s->g, s->x[0]));
}

static void reverse_div(const Step *s) {
  Node *share = build_div(s->graph, s->g, s->x[1]);
  GIVE(s, 0, share);
  GIVE(s, 1, apply(s, OP_NEG, mul(s, share, s->node)));
}

static void reverse_mod(const Step *s) {
  GIVE(s, 0, s->g);
  GIVE(s, 1, apply(s, OP_NEG, mul(s, s->g, build_binary(s->graph, OP_FLOOR_DIV, s->x[0], s->x[1]))));
}

// y x^(y - 1), which is 0 for y = 0 even at x = 0.
static Node *power_slope(const Step *s, Node *x, Node *y) {
  const Node *fixed = constant_under(y);
  if (!fixed) {
    Node *slope = mul(s, y, build_binary(s->graph, OP_POW, x, plus(s, -1, y)));
    return except_where(s, is(s, y, OP_EQ, 0), slope);
  }
  double power = fixed->attr.value;
  if (power == 0 || power == 1)
    return build_like(s->graph, x, power);
  return times(s, power, power == 2 ? x : build_with_number(s->graph, OP_POW, x, power - 1));
}

static void reverse_pow(const Step *s) {
  Node *x = s->x[0], *y = s->x[1];
  GIVE(s, 0, mul(s, s->g, power_slope(s, x, y)));
  if (step_wants(s, 1)) {
    Node *at_zero = is(s, x, OP_EQ, 0);
    Node *flat = holds(s, at_zero, OP_AND, is(s, y, OP_GE, 0));
    step_give(s, 1, mul(s, s->g, except_where(s, flat, mul(s, s->node, apply(s, OP_LOG, x)))));
  }
}

// A tie shares the gradient equally.
static void reverse_extreme_of_two(const Step *s) {
  Op loses = s->node->op == OP_MAXIMUM ? OP_LT : OP_GT;
  Node *tied = holds(s, s->x[0], OP_EQ, s->x[1]);
  Node *share = build_where(s->graph, tied, times(s, 0.5, s->g), s->g);
  for (int at = 0; at < 2; at++)
    GIVE(s, at, except_where(s, holds(s, s->x[at], loses, s->x[1 - at]), share));
}

// The bounds belong to x. Where they cross, the value is the upper one.
static void reverse_clamp(const Step *s) {
  Node *x = s->x[0], *low = s->x[1], *high = s->x[2];
  Node *from_low = holds(s, x, OP_GE, low);
  Node *below = holds(s, x, OP_LT, low);
  Node *above = holds(s, x, OP_GT, high);
  GIVE(s, 0, only_where(s, holds(s, from_low, OP_AND, holds(s, x, OP_LE, high)), s->g));
  GIVE(s, 1, only_where(s, holds(s, below, OP_AND, holds(s, low, OP_LE, high)), s->g));
  GIVE(s, 2, only_where(s, holds(s, above, OP_OR, holds(s, low, OP_GT, high)), s->g));
}

static void reverse_abs(const Step *s) {
  Node *negated = apply(s, OP_NEG, s->g);
  Node *otherwise = only_where(s, is(s, s->x[0], OP_LT, 0), negated);
  step_give(s, 0, build_where(s->graph, is(s, s->x[0], OP_GT, 0), s->g, otherwise));
}

static void reverse_exp(const Step *s) {
  step_give(s, 0, mul(s, s->g, s->node));
}

static void reverse_expm1(const Step *s) {
  step_give(s, 0, mul(s, s->g, apply(s, OP_EXP, s->x[0])));
}

static void reverse_log(const Step *s) {
  step_give(s, 0, build_div(s->graph, s->g, s->x[0]));
}

static void reverse_sqrt(const Step *s) {
  step_give(s, 0, build_div(s->graph, s->g, times(s, 2, s->node)));
}

static void reverse_rsqrt(const Step *s) {
  step_give(s, 0, mul(s, s->g, times(s, -0.5, mul(s, s->node, mul(s, s->node, s->node)))));
}

static void reverse_sin(const Step *s) {
  step_give(s, 0, mul(s, s->g, apply(s, OP_COS, s->x[0])));
}

static void reverse_cos(const Step *s) {
  step_give(s, 0, mul(s, s->g, apply(s, OP_NEG, apply(s, OP_SIN, s->x[0]))));
}

static void reverse_erf(const Step *s) {
  Node *bell = apply(s, OP_EXP, apply(s, OP_NEG, mul(s, s->x[0], s->x[0])));
  step_give(s, 0, mul(s, s->g, times(s, M_2_SQRTPI, bell)));
}

static void reverse_where(const Step *s) {
  GIVE(s, 1, only_where(s, s->x[0], s->g));
  GIVE(s, 2, except_where(s, s->x[0], s->g));
}

static void reverse_check(const Step *s) {
  step_give(s, 1, only_where(s, s->x[0], s->g));
}

RuleTable elementwise_rules = {
    [OP_COPY] = reverse_copy,
    [OP_NEG] = reverse_neg,
    [OP_ADD] = reverse_add,
    [OP_SUB] = reverse_sub,
    [OP_MUL] = reverse_mul,
    [OP_DIV] = reverse_div,
    [OP_FLOOR_DIV] = reverse_staircase,
    [OP_MOD] = reverse_mod,
    [OP_POW] = reverse_pow,
    [OP_MINIMUM] = reverse_extreme_of_two,
    [OP_MAXIMUM] = reverse_extreme_of_two,
    [OP_CLAMP] = reverse_clamp,
    [OP_ABS] = reverse_abs,
    [OP_FLOOR] = reverse_staircase,
    [OP_EXP] = reverse_exp,
    [OP_EXPM1] = reverse_expm1,
    [OP_LOG] = reverse_log,
    [OP_SQRT] = reverse_sqrt,
    [OP_RSQRT] = reverse_rsqrt,
    [OP_SIN] = reverse_sin,
    [OP_COS] = reverse_cos,
    [OP_ERF] = reverse_erf,
    [OP_WHERE] = reverse_where,
    [OP_CHECK] = reverse_check,
};
