// How much arithmetic a node stands for.
#ifndef GRAPH_FLOPS_H
#define GRAPH_FLOPS_H

#include "graph/graph.h"

// A product counts 2 for each multiply-add, and any other operation on floats 1 for each element.
double node_flops(const Node *node);
double graph_flops(const Graph *graph);

#endif
