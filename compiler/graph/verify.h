// Checks that a graph keeps the rules of ops.h: order, operand counts, types and shapes.
#ifndef GRAPH_VERIFY_H
#define GRAPH_VERIFY_H

#include "graph/net.h"

// Each returns NULL, or the first node at fault and what is wrong with it.
const char *verify_graph(const Graph *graph);
const char *verify_net(const Net *net);

#endif
