// Graphs as text, a node to a line, for tests and for debugging.
#ifndef GRAPH_PRINT_H
#define GRAPH_PRINT_H

#include "graph/graph.h"

const char *node_text(Arena *arena, const Node *node); // "%7 = sum %6 axes=[1]: float[2, 1]"
const char *graph_text(const Graph *graph);

#endif
