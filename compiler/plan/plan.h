// The plan: which kernels and library calls run, in what order, on which bytes.
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "plan/routine.h"

typedef struct ProgramPlan {
  Routine prepare, execute;
  // As in netc_port, by slot. An input that the program does not read has -1.
  int64_t *input_staging, *result_staging;
} ProgramPlan;

typedef struct {
  Net *net;
  const Target *target;
  int64_t weights_bytes, prepared_bytes, arena_bytes, state_bytes; // as in netc_net
  int64_t *state_offsets;                                          // by State.slot
  int64_t (*state_strides)[MAX_RANK];
  ProgramPlan *programs[NETC_PROGRAM_COUNT]; // NULL where the net has none
} Plan;

// Needs a net that has been through optimize_net.
Plan *plan_net(Net *net, const Target *target);

#endif
