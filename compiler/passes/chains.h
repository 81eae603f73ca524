#ifndef PASSES_CHAINS_H
#define PASSES_CHAINS_H

#include "graph/trace.h"
#include "support/target.h"

// Where the target has a kernel for them, turns the last node of each run of narrow dense layers into an
// OP_CHAIN. Every node keeps its id and its value. If the trace `trains`, runs are cut to fit their
// gradients.
void form_chains(const Trace *trace, const Target *target, bool trains);

#endif
