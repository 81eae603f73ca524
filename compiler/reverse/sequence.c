// The gradients of recurrent layers and attention are ops of their own, which passes/sequence.c spells out.
#include "graph/sequence.h"
#include "reverse/rules.h"

#include <string.h>

// Result i of `op` is the gradient of the node's operand i.
static void give_results(const Step *step, Op op, Node **operands) {
  const Node *node = step->node;
  memcpy(operands, step->x, (size_t)node->operand_count * sizeof(Node *));
  Node *call =
      build_node(step->graph, op, TYPE_FLOAT, step->x[0]->shape, node->attr, op_table[op].arity, operands);
  for (int at = 0; at < op_table[op].results; at++)
    GIVE(step, at, build_result(step->graph, call, at, TYPE_FLOAT, step->x[at]->shape));
}

static void reverse_recurrent(const Step *step) {
  Node *operands[RECURRENT_GRAD_OPERANDS];
  operands[RECURRENT_GIVEN_Y] =
      build_result(step->graph, step->node, RECURRENT_Y, TYPE_FLOAT, step->node->shape);
  for (int slot = 0; slot < RECURRENT_RESULTS; slot++)
    operands[RECURRENT_DY + slot] = build_optional(step->graph, step->of_results[slot]);
  give_results(step, OP_RECURRENT_GRAD, operands);
}

static void reverse_attention(const Step *step) {
  Node *operands[ATTENTION_GRAD_OPERANDS] = {[ATTENTION_GIVEN_Y] = step->node, [ATTENTION_DY] = step->g};
  give_results(step, OP_ATTENTION_GRAD, operands);
}

RuleTable sequence_rules = {[OP_RECURRENT] = reverse_recurrent, [OP_ATTENTION] = reverse_attention};
