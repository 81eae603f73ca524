// What evaluating a .net file yields, before any program is made of it.
#ifndef GRAPH_TRACE_H
#define GRAPH_TRACE_H

#include "graph/net.h"

// A loss or a metric: the mean of its values, weighted where there is an `over`.
typedef struct {
  const char *name;
  Node *values;  // floats
  Node *weights; // floats of the same shape, or NULL
  Span span;
} Average;

typedef struct {
  const char *name;
  Node *value; // a float or an int
  Span span;
} Output;

typedef struct {
  const State *state;
  Node *value;
} StateValue;

typedef enum { OPTIMIZER_NONE, OPTIMIZER_SGD, OPTIMIZER_ADAM, OPTIMIZER_ADAMW } OptimizerKind;

typedef struct {
  OptimizerKind kind;
  Node *rate; // a scalar float, which may read NETC_STEP and NETC_STEPS
  double momentum, betas[2], eps, weight_decay;
  double clip; // 0 for none
  bool nesterov, decay_vectors;
  Span span;
} Optimizer;

// One run through the net's body. Its graph has no OP_OUTPUT or OP_ASSIGN, and one OP_STATE for each weight.
typedef struct {
  Graph *graph;
  LIST(Output) outputs;
  Average loss; // its values are NULL where there is none
  LIST(Average) metrics;
  LIST(StateValue) statistics; // the running statistics after this step, each once
  Optimizer optimizer;
} Trace;

typedef struct {
  Net *net; // with its inputs, weights and NETC_INIT program
  Trace inference;
  Trace training; // its graph is NULL where the net has no loss, or training is left out
} Traces;

#endif
