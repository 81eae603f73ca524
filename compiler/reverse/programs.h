// Makes a net's programs out of its traces.
#ifndef REVERSE_PROGRAMS_H
#define REVERSE_PROGRAMS_H

#include "graph/trace.h"
#include "support/target.h"

typedef struct {
  const Target *target;
  bool inference; // leaves out all but NETC_INIT and NETC_PREDICT
} ProgramOptions;

// Fills traces->net->programs, each with a graph of its own, and adds the optimizer's states. Returns NULL,
// or else a node on the way to the loss whose op has no gradient.
const Node *build_programs(Traces *traces, const ProgramOptions *options);

#endif
