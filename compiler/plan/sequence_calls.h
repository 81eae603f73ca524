// The calls behind recurrent layers and attention.
#ifndef PLAN_SEQUENCE_CALLS_H
#define PLAN_SEQUENCE_CALLS_H

#include "plan/calls.h"

extern CallTable sequence_calls;

// An OP_PACK of a scan's weights.
void describe_scan_pack(Call *call);

#endif
