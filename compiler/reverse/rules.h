// What the rule that reverses one op is given. To add an op, write its rule and list it in a RuleTable.
#ifndef REVERSE_RULES_H
#define REVERSE_RULES_H

#include "graph/build.h"

typedef struct {
  Graph *graph;
  Node *node;
  Node *const *x;          // its operands
  Node *g;                 // the gradient of its value
  Node *const *of_results; // instead, for an op with several results: the gradient of each, or NULL
  struct Walk *walk;
} Step;

// Whether an operand's gradient is needed. At least one is, or the rule is not called.
bool step_wants(const Step *step, int operand);

// Adds to an operand's gradient.
void step_give(const Step *step, int operand, Node *gradient);

// Gives a gradient, which is built only where it is needed.
#define GIVE(step, operand, ...) (step_wants(step, operand) ? step_give(step, operand, __VA_ARGS__) : (void)0)

typedef void Rule(const Step *step);
typedef Rule *const RuleTable[OP_COUNT];

// reverse.c lists these. An op that is in none of them cannot be reversed.
extern RuleTable elementwise_rules, activation_rules, tensor_rules, sequence_rules, chain_rules;

#endif
