// The rules of a simplifying graph. Each returns a node equal to the one wanted, or NULL if it has none.
#ifndef PASSES_SIMPLIFY_H
#define PASSES_SIMPLIFY_H

#include "graph/graph.h"

Node *simplify_view(Graph *graph, const Node *wanted);
Node *simplify_elementwise(Graph *graph, const Node *wanted);
Node *simplify_sum(Graph *graph, const Node *wanted);

#endif
