// The stages of planning, in the order in which plan.c runs them.
#ifndef PLAN_STAGES_H
#define PLAN_STAGES_H

#include "plan/routine.h"

// An empty graph that has no node twice.
Graph *sharing_graph(Arena *arena);

// ---- Graph to graph

// A flag for each node: whether it stays the same from one run to the next, until the host changes a weight.
bool *find_steady_nodes(const Graph *graph, const Net *net);

// Moves what depends on the weights alone into *prepare, and has `graph` read it from new states.
Graph *hoist_prepared(const Graph *graph, Net *net, const Target *target, Graph **prepare);

// Cuts long reductions into parts that run side by side, and a second reduction across the parts.
Graph *split_reductions(const Routine *routine);
Node *build_in_parts(Graph *graph, const Node *original, Node *const *operands, int64_t parts);

// ---- Layout

// What the programs would like of a state's order. The first wish stands.
typedef struct {
  Order order;
  bool wished;
} StateOrder;

void wish_state_orders(const Graph *graph, StateOrder *by_slot);
Order state_order(const StateOrder *by_slot, const State *state);

// Gives the routine its values, each with an order.
void choose_orders(Routine *routine, const StateOrder *by_slot);

// ---- Storage

// Whether bytes, and not launches, are what a tensor costs.
static inline bool is_large(const Node *node) {
  return node_count(node) >= 16384;
}

void store_value(Routine *routine, const Node *node, Storage storage);

// Decides which values are stored and which are recomputed, and lists the leaves of the former.
void choose_storage(Routine *routine);

// ---- Steps

// Groups the stored values into kernels, and makes a step of each kernel and each call.
void form_steps(Routine *routine);

// Gives a buffer to each value that another step reads, then builds the kernels and describes the calls.
void bind_steps(Routine *routine);

// Joins independent kernels at the start and at the end of the routine into bundles.
void bundle_steps(Routine *routine);

// Puts the steps in order, and on lanes.
void schedule_steps(Routine *routine);

// Places the temporaries in the arena from `start` on, and returns where they end.
int64_t place_temporaries(Routine *routine, int64_t start);

#endif
