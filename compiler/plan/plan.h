// The plan: which kernels and library calls run, in what order, on which bytes.
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "graph/net.h"
#include "support/target.h"

typedef struct {
  Net *net;
  const Target *target;
  int64_t weights_bytes, prepared_bytes, arena_bytes, state_bytes; // as in netc_net
  int64_t *state_offsets;                                          // by State.slot
  int64_t (*state_strides)[MAX_RANK];
  LIST(const char *) functions; // the runtime's library functions that it calls, such as "netc_conv"
  struct ProgramPlan *programs[NETC_PROGRAM_COUNT]; // NULL where the net has none
} Plan;

// Needs a net that has been through optimize_net.
Plan *plan_net(Net *net, const Target *target);

#endif
