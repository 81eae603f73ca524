// Library calls need their operands in memory, in a certain type and arrangement. Each operand is wrapped as
//
//   OP_OPERAND(strided views(OP_OPERAND(x)))
//
// The inner wrapper gives x the type, and the outer gives the arrangement. One that the layout turns out to
// satisfy is elided; the others are copies, which calls with the same need share.
#ifndef PLAN_OPERANDS_H
#define PLAN_OPERANDS_H

#include "plan/routine.h"

Graph *wrap_operands(const Graph *graph, const Target *target);

static inline Arrangement operand_arrangement(const Node *wrapper) {
  return (Arrangement)wrapper->attr.axis;
}

// The dense order that meets an arrangement.
Order arranged_order(Arrangement arrangement, int rank);

// Elides the wrappers that it can, and stores what the calls then read.
void place_operands(Routine *routine);

// Where a call finds an operand, once values have buffers.
Access operand_access(const Routine *routine, const Node *operand);

#endif
