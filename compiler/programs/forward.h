// What a training step knows once its forward pass is over.
#ifndef PROGRAMS_FORWARD_H
#define PROGRAMS_FORWARD_H

#include "programs/totals.h"
#include "support/target.h"

// With several processes, each of these is the same in all of them.
typedef struct {
  Total total; // of the loss
  Node *loss;
  Node *totals; // of the loss and the metrics, as a table
  LIST(StateValue) statistics;
  Node *sound; // whether the step has met no fault, so that it may change things
} Forward;

Forward build_forward(Net *net, const Trace *trace, const Target *target);

// Sums over processes are needed at three different times, and so have buckets of their own.
typedef enum { SUM_DIVISOR, SUM_RECORDS, SUM_GRADIENTS } SumKind;

// The sum of x over all processes, which without target->mpi is x itself.
Node *build_team_sum(Graph *graph, const Target *target, Node *x, SumKind kind);

#endif
