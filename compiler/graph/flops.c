#include "graph/flops.h"

#include "graph/chain.h"
#include "graph/sequence.h"

static double elements(const Node *node) {
  return (double)node_count(node);
}

static double size(const Node *node, int axis) {
  return (double)node->shape.dims[axis];
}

static double conv_flops(const Node *y, const Node *filters) {
  return 2 * elements(y) * elements(filters) / size(filters, 0);
}

static double chain_flops(const Node *node) {
  return 2 * (double)chain_rows(node) * (double)chain_elements(node->attr.chain);
}

static double recurrent_flops(Node *const *x) {
  double cells = size(x[RECURRENT_X], 0) * size(x[RECURRENT_X], 1);
  return 2 * cells * (elements(x[RECURRENT_WEIGHT_IH]) + elements(x[RECURRENT_WEIGHT_HH]));
}

static double attention_flops(Node *const *x) {
  return 2 * size(x[ATTENTION_Q], 1) * (elements(x[ATTENTION_K]) + elements(x[ATTENTION_V]));
}

double node_flops(const Node *node) {
  Node *const *x = node->operands;
  switch (node->op) {
  case OP_MATMUL: return 2 * elements(node) * size(x[0], node->shape.rank - 1);
  case OP_CONV: return conv_flops(node, x[1]);
  case OP_CONV_GRAD_DATA: return conv_flops(x[0], x[1]);
  case OP_CONV_GRAD_FILTER: return conv_flops(x[1], node);
  case OP_SCATTER: return elements(x[0]);
  case OP_CHAIN: return chain_flops(node);
  case OP_CHAIN_GRAD: return 3 * chain_flops(node);
  case OP_RECURRENT: return recurrent_flops(x);
  case OP_RECURRENT_GRAD: return 2 * recurrent_flops(x);
  case OP_ATTENTION: return attention_flops(x);
  case OP_ATTENTION_GRAD: return 2 * attention_flops(x);
  default: break;
  }
  if (node_kind(node) == KIND_REDUCTION)
    return elements(x[0]);
  bool computes = node_kind(node) == KIND_ELEMENTWISE && op_table[node->op].cost > 0;
  return computes && node->type == TYPE_FLOAT ? elements(node) : 0;
}

double graph_flops(const Graph *graph) {
  double flops = 0;
  EACH (node, graph->nodes)
    flops += node_flops(node);
  return flops;
}
