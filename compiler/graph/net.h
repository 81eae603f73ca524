// A whole net: its interface, its state, and one graph for each thing that can be done with it.
#ifndef GRAPH_NET_H
#define GRAPH_NET_H

#include "core/net.h"
#include "graph/graph.h"

// An input of the net, or a result of a program.
typedef struct {
  const char *name;
  Type type; // a result is a float or an int
  Shape shape;
  bool batched; // whether axis 0 holds the batch's rows, so that a short batch is a prefix of it
  Span span;
} Port;

typedef LIST(Port) PortList;

typedef struct {
  Graph *graph;           // NULL where the net has no such program
  PortList results;       // OP_OUTPUT's slots; netc_program_kind says what they are
  const char *mixes_rows; // where a short batch would give wrong results, the reason; otherwise NULL
  bool scales_loss;
} Program;

typedef struct {
  Arena *arena;
  const char *name;
  int64_t batch; // 0 where no input is batched
  PortList inputs;
  LIST(State *) states;
  LIST(const char *) metrics; // their names
  LIST(const char *) faults;  // the messages of OP_CHECK: fault n is faults.items[n - 1]
  int streams;                // how many OP_STREAM slots have been given out
  Program programs[NETC_PROGRAM_COUNT];
} Net;

// A new net has the control words as its first states.
Net *net_create(Arena *arena);
State *net_add_state(Net *net, State state);

// Returns the number of the fault with this message.
int net_add_fault(Net *net, const char *message);

Node *build_control(Graph *graph, const Net *net, netc_control word);

// Floats strictly between 0 and 1, from a stream of their own. They depend on the seed and NETC_DRAW.
Node *build_uniform(Graph *graph, Net *net, Shape shape);

#endif
