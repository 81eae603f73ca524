// Weights: made while tracing, then named, entered in the net and given their first values.
#ifndef FRONT_WEIGHTS_H
#define FRONT_WEIGHTS_H

#include "front/arguments.h"

typedef struct {
  enum { START_CONSTANT, START_UNIFORM, START_NORMAL, START_COMPUTED } kind;
  double value; // the constant, or the bound of the uniform
  Node *node;   // what is computed, in the trace's graph
} Start;

typedef struct Weight {
  Place *owner;
  const char *leaf; // the last part of its name
  State state;      // nameless until the trace is complete
  Start start;
  bool is_statistic;
  Node *node;  // its OP_STATE
  Node *value; // the same, until a running statistic is updated
} Weight;

// Returns the weight `leaf` of a call, which is new unless an earlier call shares it.
Weight *use_weight(Tracer *tracer, Span span, Place *owner, const char *leaf, Shape shape, Start start);

// The same for the layer that is being called.
Weight *layer_weight(const Call *call, const char *leaf, Shape shape, Start start);

// PyTorch's usual start: uniform, within 1 / sqrt(fan).
Start start_by_fan(int64_t fan);

// The `weight=` argument or the layer's own weight, and y with the bias that `bias=` asks for.
Node *main_weight(const Call *call, Shape shape, Start start);
Node *add_bias(const Call *call, Node *y, int axis, Start start);

// The weights that the net has so far, by name.
typedef struct {
  Map by_name;
  Graph *init;
} WeightTable;

// Names the weights and nodes of a complete trace. Weights that the table lacks join it and the net.
void register_weights(Tracer *tracer, WeightTable *table);

// Fails on a weight of the net that this trace lacks.
void check_all_weights_used(Tracer *tracer, const WeightTable *table);

#endif
