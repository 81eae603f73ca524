// Turns recurrent layers and attention, and their gradients, into what the target runs.
#ifndef PASSES_SEQUENCE_H
#define PASSES_SEQUENCE_H

#include "graph/graph.h"
#include "support/target.h"

// What it builds is not simplified, and may hold closed forms.
Graph *lower_sequences(const Graph *graph, const Target *target);

#endif
