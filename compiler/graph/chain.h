// Narrow dense layers that run as one op.
//
// OP_CHAIN takes x, then each layer's weight and its bias if it has one. OP_CHAIN_GRAD takes these and then
// the gradient of the result. It gives that of x, and partial sums [parts, elements] of all the others in
// turn.
#ifndef GRAPH_CHAIN_H
#define GRAPH_CHAIN_H

#include "graph/graph.h"

enum { MAX_CHAIN_LAYERS = 12 };
enum { CHAIN_PARTS, CHAIN_DX };

typedef struct {
  int64_t in, out;
  bool biased;
  // Scalar functions of the one OP_INPUT of their graph, or NULL for a layer without an activation.
  const Node *activation, *slope;
} ChainLayer;

typedef struct Chain {
  int count;
  ChainLayer layers[MAX_CHAIN_LAYERS];
  int gradient_warps; // in a block of the gradient's kernel
  bool in_groups;     // whether each of its warpgroups holds all the gradients
  int64_t parts;      // that kernel's blocks
} Chain;

static inline int64_t chain_rows(const Node *node) {
  return node_count(node->operands[0]) / node->attr.chain->layers[0].in;
}

// The elements of its weights and biases.
static inline int64_t chain_elements(const Chain *chain) {
  int64_t elements = 0;
  for (const ChainLayer *layer = chain->layers; layer < chain->layers + chain->count; layer++)
    elements += layer->out * (layer->in + layer->biased);
  return elements;
}

#endif
