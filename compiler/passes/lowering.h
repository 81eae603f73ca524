// What passes/sequence.c asks of the files that lower each family of ops.
#ifndef PASSES_LOWERING_H
#define PASSES_LOWERING_H

#include "graph/build.h"
#include "graph/sequence.h"
#include "support/target.h"

// What stands for one op in the new graph.
typedef struct {
  Node *results[RECURRENT_OPERANDS];
  Node *saved[5]; // whatever its gradient will need
} Lowered;

typedef struct {
  Graph *graph; // the new one
  const Target *target;
  const Node *original;
  Node *const *x;         // its operands, in the new graph
  const Lowered *forward; // for a gradient, what became of the op that it reverses
  ScanOverlap overlap;
} Lowering;

// Pairs stacked layers that are to run side by side. Returns each node's part in that.
ScanOverlap *pair_layers(const Graph *graph, const Target *target);

Lowered lower_recurrent(const Lowering *lowering);
Lowered lower_recurrent_grad(const Lowering *lowering);
Lowered lower_attention(const Lowering *lowering);
Lowered lower_attention_grad(const Lowering *lowering);

// Whether each index along `axis` of `shape` is below the length of its row, which is along axis 0.
Node *build_within_length(Graph *graph, Shape shape, int axis, Node *lengths);

#endif
