// What netc shows of a net.
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "graph/net.h"
#include "plan/plan.h"
#include "support/writer.h"

// These two take the net as build_programs gives it, before any pass.
void write_dot(Writer *out, const Net *net);         // for `netc graph`
void write_layer_table(Writer *out, const Net *net); // for `netc check`, which follows it with:
void write_planned_memory(Writer *out, const Plan *plan);

#endif
