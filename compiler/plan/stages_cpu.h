// The stages of planning that only the CPU has.
#ifndef PLAN_STAGES_CPU_H
#define PLAN_STAGES_CPU_H

#include "plan/routine.h"

// Has products read packed copies of the weights that the graph does not change.
Graph *pack_weights(const Graph *graph, const Net *net);

// Keeps short reductions and broadcasts out of the innermost loops. It needs the orders.
Graph *lengthen_runs(const Routine *routine);

// Has calls run the kernels that follow them, block by block. It comes after bind_steps.
void attach_epilogues(Routine *routine);

// Lets kernels write over what they are the last to read. It comes after schedule_steps.
void overwrite_in_place(Routine *routine);

#endif
