// A program in the making. Its nodes are appended to a trace's graph, which several programs share, and what
// it needs is copied out when it is finished.
#ifndef PROGRAMS_DRAFT_H
#define PROGRAMS_DRAFT_H

#include "graph/trace.h"

typedef struct {
  Net *net;
  Graph *graph;
  Program *program;
  int first_node;
} Draft;

Draft start_draft(Net *net, Graph *graph, netc_program_kind kind);
void finish_draft(const Draft *draft);

// What is built from here on is said to come from this place.
void draft_at(const Draft *draft, Span span, const char *name, Phase phase);

void draft_result(const Draft *draft, Output output, bool batched);

// Gives a state its next value, unless the scalar `commit` is false.
void draft_assign(const Draft *draft, const State *state, Node *commit, Node *value);
void draft_count(const Draft *draft, netc_control word, Node *commit);

// A scalar bool: that a fault has been raised, by an earlier run, by anything in the program so far, or by
// what these other nodes need.
Node *build_faulted(Graph *graph, NodeList others);
Node *draft_sound(const Draft *draft); // that none has

// Whether anything in the program so far draws random numbers.
bool draft_draws(const Draft *draft);

#endif
