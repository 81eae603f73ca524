// Builders: each adds a node or a few, and infers the type and shape. They assert that their operands fit;
// it is the front end that turns a user's mistake into a message.
#ifndef GRAPH_BUILD_H
#define GRAPH_BUILD_H

#include "graph/graph.h"

// Any node at all, for ops with no builder of their own.
Node *build_node(Graph *graph, Op op, Type type, Shape shape, Attributes attr, int count,
                 Node *const *operands);

Node *build_constant(Graph *graph, Type type, Shape shape, double value);
Node *build_like(Graph *graph, const Node *model, double value); // a constant of the model's type and shape
Node *build_table(Graph *graph, Type type, Shape shape, const double *elements);
Node *build_iota(Graph *graph, Shape shape, int axis);
Node *build_state(Graph *graph, const State *state);
Node *build_absent(Graph *graph);

// Elementwise operands are broadcast against each other as in NumPy, but their types are not promoted.
Node *build_unary(Graph *graph, Op op, Node *x);
Node *build_binary(Graph *graph, Op op, Node *a, Node *b);
Node *build_ternary(Graph *graph, Op op, Node *a, Node *b, Node *c);
Node *build_with_number(Graph *graph, Op op, Node *a, double b);
Node *build_cast(Graph *graph, Node *x, Type type);
Node *build_stored(Graph *graph, Node *x, bool narrow);
Node *build_check(Graph *graph, Node *condition, Node *x, double otherwise, int fault);

#define build_add(graph, a, b) build_binary(graph, OP_ADD, a, b)
#define build_sub(graph, a, b) build_binary(graph, OP_SUB, a, b)
#define build_mul(graph, a, b) build_binary(graph, OP_MUL, a, b)
#define build_div(graph, a, b) build_binary(graph, OP_DIV, a, b)
#define build_where(graph, condition, yes, no) build_ternary(graph, OP_WHERE, condition, yes, no)

// A cast, reshape or broadcast that would change nothing returns its operand.
Node *build_reshape(Graph *graph, Node *x, Shape shape);
Node *build_broadcast(Graph *graph, Node *x, Shape shape); // as in NumPy: it may add leading axes
Node *build_transpose(Graph *graph, Node *x, const int32_t *order);
Node *build_move_axis(Graph *graph, Node *x, int from, int to);
Node *build_swap_last(Graph *graph, Node *x); // transposes the last two axes
Node *build_slice(Graph *graph, Node *x, int axis, int64_t start, int64_t step, int64_t count);
Node *build_pad(Graph *graph, Node *x, int axis, int64_t start, int64_t step, int64_t size, double value);
Node *build_window(Graph *graph, Node *x, int axis, int64_t start, int64_t step, int64_t count, int64_t width,
                   double outside);
// A slice that may reach beyond the axis, where it has zeros.
Node *build_stretch(Graph *graph, Node *x, int axis, int64_t start, int64_t step, int64_t count);
Node *build_concat(Graph *graph, int count, Node *const *parts, int axis);
Node *build_gather(Graph *graph, Node *x, Node *index, int axis);

// The adjoint of build_window with the same start and step: sums each cell's copies into an axis of `size`.
Node *build_unwindow_sum(Graph *graph, Node *windows, int axis, int64_t start, int64_t step, int64_t size);

Node *build_reduce(Graph *graph, Op op, Node *x, Axes axes);
Node *build_average(Graph *graph, Node *x, Axes axes); // a sum, divided by its count

Node *build_matmul(Graph *graph, Node *a, Node *b);
Node *build_conv(Graph *graph, Op op, Node *a, Node *b, ConvGeometry geometry, Shape result);
Node *build_scatter(Graph *graph, Node *values, Node *index, int axis, int64_t size);
Node *build_result(Graph *graph, Node *call, int slot, Type type, Shape shape);

Node *build_output(Graph *graph, int slot, Node *value);
Node *build_assign(Graph *graph, const State *state, Node *value);

#endif
