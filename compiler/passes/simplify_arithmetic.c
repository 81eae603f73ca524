// Identities of arithmetic, and moving work onto the smallest tensors that can carry it.
#include <math.h>

#include "graph/build.h"
#include "passes/simplify.h"

enum { FACTOR_DEPTH = 3 };

static bool is_power_of_two(double value) {
  int exponent;
  return fabs(frexp(value, &exponent)) == 0.5 && exponent > -100 && exponent < 100;
}

static Node *simplify_binary(Graph *graph, const Node *wanted, Node *a, Node *b) {
  bool commutes = wanted->op == OP_ADD || wanted->op == OP_MUL;
  bool swapped = a->op == OP_CONSTANT ? b->op != OP_CONSTANT : b->op != OP_CONSTANT && a->id > b->id;
  if (commutes && swapped)
    return build_binary(graph, wanted->op, b, a);
  if (b->op != OP_CONSTANT)
    return NULL;
  double number = b->attr.value;
  switch (wanted->op) {
  case OP_ADD:
  case OP_SUB: return number == 0 ? a : NULL;
  case OP_MUL: return number == 1 ? a : node_is_constant(a, 1) ? b : NULL;
  case OP_DIV:
    // A user's x / 3 must round as a division does, since floor or int may follow. No gradient needs that.
    if (is_power_of_two(number) || (graph->origin.phase != PHASE_FORWARD && fabs(number) > 1))
      return build_with_number(graph, OP_MUL, a, 1 / number);
    return NULL;
  case OP_POW: return number == 1 ? a : number == 2 ? build_mul(graph, a, a) : NULL;
  case OP_AND: return number != 0 ? a : b;
  case OP_OR: return number != 0 ? b : a;
  default: return NULL;
  }
}

static Node *apply_identities(Graph *graph, const Node *wanted) {
  Node *const *operands = wanted->operands;
  if (wanted->op == OP_WHERE && operands[0]->op == OP_CONSTANT)
    return operands[operands[0]->attr.value != 0 ? 1 : 2];
  if (wanted->op == OP_WHERE && operands[1] == operands[2])
    return operands[1];
  if (wanted->op == OP_CHECK && node_is_constant(operands[0], 1))
    return operands[1];
  if (wanted->op == OP_NEG && operands[0]->op == OP_NEG)
    return operands[0]->operands[0];
  if (wanted->op == OP_CAST && wanted->type == TYPE_FLOAT && operands[0]->op == OP_CONSTANT)
    return build_like(graph, wanted, operands[0]->attr.value);
  return wanted->operand_count == 2 ? simplify_binary(graph, wanted, operands[0], operands[1]) : NULL;
}

// A constant or a broadcast, at a smaller shape along which it still varies as before.
static Node *shrink(Graph *graph, Node *x, Shape shape) {
  return x->op == OP_CONSTANT ? build_constant(graph, x->type, shape, x->attr.value)
                              : build_broadcast(graph, x->operands[0], shape);
}

// f(broadcast a, broadcast b) = broadcast f(a, b)
static Node *compute_before_broadcast(Graph *graph, const Node *wanted) {
  Node small = *wanted, *operands[3];
  small.shape = shape_reduced(wanted->shape, ALL_AXES(wanted->shape.rank));
  for (int at = 0; at < wanted->operand_count; at++) {
    const Node *operand = wanted->operands[at];
    if (operand->op == OP_BROADCAST)
      shape_broadcast(small.shape, operand->operands[0]->shape, &small.shape);
    else if (operand->op != OP_CONSTANT)
      return NULL;
  }
  if (shape_equal(small.shape, wanted->shape))
    return NULL;
  for (int at = 0; at < wanted->operand_count; at++)
    operands[at] = shrink(graph, wanted->operands[at], small.shape);
  return build_broadcast(graph, graph_add_like(graph, &small, operands), wanted->shape);
}

Node *simplify_elementwise(Graph *graph, const Node *wanted) {
  if (wanted->op == OP_STORED || wanted->op == OP_OPERAND)
    return NULL;
  Node *simpler = apply_identities(graph, wanted);
  return simpler ? simpler : compute_before_broadcast(graph, wanted);
}

static bool is_uniform_along(const Node *x, Axes axes) {
  return x->op == OP_CONSTANT || (x->op == OP_BROADCAST && shape_count_of(x->operands[0]->shape, axes) == 1);
}

// Finds a factor of the product `x` that is the same all along the axes, and returns the other factors.
static Node *without_uniform_factor(Graph *graph, const Node *x, Axes axes, int depth, Node **factor) {
  if (x->op != OP_MUL || depth == 0)
    return NULL;
  for (int side = 0; side < 2; side++) {
    Node *this = x->operands[side], *other = x->operands[1 - side];
    if (is_uniform_along(this, axes)) {
      *factor = this;
      return other;
    }
    Node *rest = without_uniform_factor(graph, this, axes, depth - 1, factor);
    if (rest)
      return build_mul(graph, rest, other);
  }
  return NULL;
}

// sum(c * x) = c * sum(x). This is what lets the four sums of a norm's gradient become two. Forward sums
// are left as written, as the factor may be what keeps them from overflowing.
Node *simplify_sum(Graph *graph, const Node *wanted) {
  if (graph->origin.phase != PHASE_BACKWARD)
    return NULL;
  Node *factor = NULL;
  Node *rest = without_uniform_factor(graph, wanted->operands[0], wanted->attr.axes, FACTOR_DEPTH, &factor);
  if (!rest)
    return NULL;
  Node *sum = build_reduce(graph, OP_SUM, rest, wanted->attr.axes);
  return build_mul(graph, sum, shrink(graph, factor, wanted->shape));
}
