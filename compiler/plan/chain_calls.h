// The rows of the call table for chains of dense layers.
#ifndef PLAN_CHAIN_CALLS_H
#define PLAN_CHAIN_CALLS_H

#include "plan/calls.h"

extern CallTable chain_calls;

#endif
