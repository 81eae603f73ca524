// A net as its author thinks of it: a layer for each run of nodes that one statement made.
#ifndef REPORT_LAYERS_H
#define REPORT_LAYERS_H

#include "graph/net.h"

typedef struct Layer {
  int number;
  const char *name;
  const Node *last;
  int64_t weights; // how many elements it brings in
  double flops;
  bool is_input;
  LIST(const struct Layer *) sources;
  const struct Layer *last_reader;
} Layer;

typedef struct {
  LIST(Layer *) layers;
  const Program *program;
  const Layer **of_results; // by slot; NULL for a constant
} Outline;

// Outlines prediction, or evaluation where the net has no outputs.
Outline outline_net(const Net *net);

// Replaces control characters, which could break a line or drive a terminal, with spaces.
const char *printable(Arena *arena, const char *text);

#endif
