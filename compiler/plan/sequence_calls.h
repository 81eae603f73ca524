// The calls behind recurrent layers and attention.
#ifndef PLAN_SEQUENCE_CALLS_H
#define PLAN_SEQUENCE_CALLS_H

#include "plan/calls.h"

extern CallTable sequence_calls;

#endif
