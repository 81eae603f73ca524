// Short names for the arithmetic that rules are written in.
//
// C leaves the order of a call's arguments open, so at most one argument of a call may build nodes: the graph
// is then the same whichever compiler built netc.
#ifndef REVERSE_TERMS_H
#define REVERSE_TERMS_H

#include "graph/compose.h"
#include "reverse/rules.h"

static inline Node *apply(const Step *s, Op op, Node *x) {
  return build_unary(s->graph, op, x);
}

static inline Node *add(const Step *s, Node *a, Node *b) {
  return build_add(s->graph, a, b);
}

static inline Node *sub(const Step *s, Node *a, Node *b) {
  return build_sub(s->graph, a, b);
}

static inline Node *mul(const Step *s, Node *a, Node *b) {
  return build_mul(s->graph, a, b);
}

static inline Node *plus(const Step *s, double number, Node *x) {
  return build_with_number(s->graph, OP_ADD, x, number);
}

static inline Node *times(const Step *s, double number, Node *x) {
  return build_with_number(s->graph, OP_MUL, x, number);
}

static inline Node *one_less(const Step *s, Node *x) {
  return sub(s, build_like(s->graph, x, 1), x);
}

static inline Node *holds(const Step *s, Node *a, Op relation, Node *b) {
  return build_binary(s->graph, relation, a, b);
}

static inline Node *is(const Step *s, Node *x, Op relation, double number) {
  return build_with_number(s->graph, relation, x, number);
}

static inline Node *only_where(const Step *s, Node *condition, Node *x) {
  return build_zero_unless(s->graph, condition, x);
}

static inline Node *except_where(const Step *s, Node *condition, Node *x) {
  return build_where(s->graph, condition, build_like(s->graph, x, 0), x);
}

// Returns the constant that a node repeats, or NULL.
static inline const Node *constant_under(const Node *node) {
  while (node->op == OP_BROADCAST || node->op == OP_RESHAPE)
    node = node->operands[0];
  return node->op == OP_CONSTANT ? node : NULL;
}

#endif
