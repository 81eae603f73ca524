// Turns a kernel's members into scalars, by following each back to memory through all that is not stored.
#ifndef PLAN_EVALUATE_H
#define PLAN_EVALUATE_H

#include "plan/kernel.h"

// Sets kernel->stores for kernel->sweep.
void evaluate_kernel(const Routine *routine, Scalars *scalars, Kernel *kernel);

// Whether `node`, computed over `domain`, reads what `step` computes only where the same thread has it.
bool reads_in_place(const Routine *routine, const Step *step, const Domain *domain, const Node *node);

#endif
