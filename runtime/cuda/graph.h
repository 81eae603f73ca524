// A program recorded as a CUDA graph.
#ifndef NETC_CUDA_GRAPH_H
#define NETC_CUDA_GRAPH_H

#include "context.h"

typedef struct netc_graph netc_graph;

// Records what is enqueued on the lanes between these two calls. The second returns NULL after a failure.
void netc_graph_begin(netc_run *run);
netc_graph *netc_graph_end(netc_run *run);

// Plans and records `body`, which is the `prepare` or the `execute` of `program`.
netc_graph *netc_graph_of(netc_run *run, const netc_program *program, void (*body)(netc_run *run));

// Enqueues the graph on the model's stream, with the pointers that run->inputs and run->results now hold.
void netc_graph_replay(netc_run *run, netc_graph *graph);

void netc_graph_destroy(netc_graph *graph);

// While a program is recorded, the caller's pointers are placeholders. The first call returns the pointer
// that an argument stands for, or else the argument. The second follows the launch of a kernel, whose node is
// then patched whenever such a pointer changes.
void *netc_graph_resolve(const netc_run *run, void *argument);
void netc_graph_watch(netc_run *run, const void *kernel, netc_grid grid, void **arguments, int count);

// The nodes that the current lane's next one will follow.
size_t netc_graph_frontier(netc_run *run, const cudaGraphNode_t **nodes);

#endif
