// Checks a plan's use of memory. It trusts only what a run will do: each lane's order, and the awaits.
#ifndef PLAN_VERIFY_H
#define PLAN_VERIFY_H

#include "plan/plan.h"

// Returns NULL, or the first fault. It takes quadratic time, and is meant for tests.
const char *verify_plan(const Plan *plan);

#endif
