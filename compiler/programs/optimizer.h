// The optimizers' updates, as nodes.
#ifndef PROGRAMS_OPTIMIZER_H
#define PROGRAMS_OPTIMIZER_H

#include "programs/draft.h"

typedef struct {
  Node *weight;   // an OP_STATE
  Node *gradient; // NULL where the loss does not depend on the weight
} Gradient;

typedef LIST(Gradient) GradientList;

// The sum of the squares of all the gradients' elements.
Node *build_squared_norm(Graph *graph, GradientList gradients);

// Adds the optimizer's states to the net, and assigns them and the weights where `commit` holds. The squared
// norm is read only for clipping.
void draft_updates(const Draft *draft, const Optimizer *optimizer, GradientList gradients, Node *squared_norm,
                   Node *commit);

#endif
