// Graph reversal: appends the nodes that compute gradients. They are ordinary, and can be reversed again.
#ifndef REVERSE_REVERSE_H
#define REVERSE_REVERSE_H

#include "graph/graph.h"

// Sets gradients[i] to the gradient of sum(y * seed) with respect to xs[i], or to NULL where y does not
// depend on it. The seed is a float of y's shape, and is treated as a constant. Each new node has the span
// and the name of the node that it reverses, and PHASE_BACKWARD.
//
// Returns NULL, or else a node on the way from an x to y whose op has no gradient.
const Node *reverse_graph(Graph *graph, Node *y, Node *seed, int count, Node *const *xs, Node **gradients);

#endif
