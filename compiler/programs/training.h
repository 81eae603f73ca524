// The programs that reverse the loss: NETC_GRADIENTS and, where there is an optimizer, NETC_TRAIN.
#ifndef PROGRAMS_TRAINING_H
#define PROGRAMS_TRAINING_H

#include "graph/trace.h"
#include "support/diagnostics.h"
#include "support/target.h"

// Adds the gradients' program and, with an optimizer, the step's. Returns false after reporting an error.
bool build_training(Diagnostics *diagnostics, Net *net, const Trace *trace, const Target *target);

#endif
