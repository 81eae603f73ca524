// A chain's gradient is one op, which runs the chain again instead of keeping its activations.
#include "graph/chain.h"
#include "reverse/rules.h"

#include <string.h>

static void reverse_chain(const Step *step) {
  Graph *graph = step->graph;
  const Node *node = step->node;
  Node *operands[2 * MAX_CHAIN_LAYERS + 2];
  memcpy(operands, step->x, (size_t)node->operand_count * sizeof(Node *));
  operands[node->operand_count] = step->g;
  Node *call = build_node(graph, OP_CHAIN_GRAD, TYPE_FLOAT, step->x[0]->shape, node->attr,
                          node->operand_count + 1, operands);
  GIVE(step, 0, build_result(graph, call, CHAIN_DX, TYPE_FLOAT, step->x[0]->shape));

  Shape shape = SHAPE(node->attr.chain->parts, chain_elements(node->attr.chain));
  Node *sums =
      build_reduce(graph, OP_SUM, build_result(graph, call, CHAIN_PARTS, TYPE_FLOAT, shape), AXIS(0));
  int64_t start = 0;
  for (int at = 1; at < node->operand_count; start += node_count(step->x[at++])) {
    Node *own = build_slice(graph, sums, 1, start, 1, node_count(step->x[at]));
    GIVE(step, at, build_reshape(graph, own, step->x[at]->shape));
  }
}

RuleTable chain_rules = {[OP_CHAIN] = reverse_chain};
