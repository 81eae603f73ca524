// What the two halves of evaluation share.
#ifndef PLAN_EVALUATOR_H
#define PLAN_EVALUATOR_H

#include "plan/kernel.h"

// An element of a tensor. Where the guard fails the coordinates may be out of range, and the value is unused.
typedef struct {
  const Scalar *guard;
  const Scalar *along[MAX_RANK];
} Place;

typedef struct {
  const Routine *routine;
  const Step *step;
  Scalars *scalars;
  Sweep sweep;
  const Scalar *element, *result; // the positions of the current element, and of what it is reduced into
  int64_t cell;                   // of the tile
  Map known;
  bool is_trial, strays; // a trial only asks whether a member is read away from its own position
} Evaluator;

const Scalar *evaluate_at(Evaluator *evaluator, const Node *node, const Place *place);
const Scalar *evaluate_view(Evaluator *evaluator, const Node *node, const Place *place);

#endif
