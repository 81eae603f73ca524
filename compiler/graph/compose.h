// Operations that are spelled out in primitives. As in build.h, the operands must already fit.
#ifndef GRAPH_COMPOSE_H
#define GRAPH_COMPOSE_H

#include "graph/build.h"
#include "graph/net.h"

// Selects rather than multiplies, so that an infinity or a NaN where the condition fails does no harm.
Node *build_zero_unless(Graph *graph, Node *condition, Node *x);

Node *build_sum_all(Graph *graph, Node *x); // a scalar
Node *build_softmax(Graph *graph, Node *x, int axis);
Node *build_log_softmax(Graph *graph, Node *x, int axis);

// The labels, like the result, have the logits' shape with `axis` at size 1. A negative label gives 0.
Node *build_cross_entropy(Graph *graph, Node *logits, Node *labels, int axis, double smoothing);

typedef struct {
  Node *value;           // (x - mean) / sqrt(variance + eps)
  Node *mean, *variance; // they keep the axes, at size 1
} Normalized;

Normalized build_normalized(Graph *graph, Node *x, Axes axes, double eps);

// Gives a vector the rank that lets it broadcast along `axis` of a tensor of `rank` axes.
Node *build_along(Graph *graph, Node *vector, int axis, int rank);

Node *build_flip(Graph *graph, Node *x, int axis);

// Pads an axis with its edge cells, or with the mirror image of the cells next to them.
Node *build_border(Graph *graph, Node *x, int axis, int64_t before, int64_t after, bool reflects);

// Picks whole slices of x along an axis, which the axes of the index replace. The index is in range.
Node *build_take(Graph *graph, Node *x, Node *index, int axis);

// x [..., in] by weight [out, in] gives [..., out].
Node *build_linear(Graph *graph, Node *x, Node *weight);

// Each call draws from a new stream.
Node *build_normal(Graph *graph, Net *net, Shape shape);
Node *build_dropout(Graph *graph, Net *net, Node *x, double rate);

#endif
