// The programs that reverse the loss: NETC_GRADIENTS and, where there is an optimizer, NETC_TRAIN.
#ifndef PROGRAMS_TRAINING_H
#define PROGRAMS_TRAINING_H

#include "graph/trace.h"
#include "support/target.h"

// Returns NULL, or else a node on the way to the loss whose op has no gradient.
const Node *build_training(Net *net, const Trace *trace, const Target *target);

#endif
