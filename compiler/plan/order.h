// The order in which a tensor's axes lie in memory.
#ifndef PLAN_ORDER_H
#define PLAN_ORDER_H

#include "graph/graph.h"

typedef struct {
  int8_t axes[MAX_RANK]; // from the outermost to the innermost; where axes of size 1 stand means nothing
} Order;

Order order_row_major(void);
Order order_channels_last(int rank);
Order order_column_major(int rank); // of the last two axes

// Whether the shape has more than one way to lie.
bool order_matters(Shape shape);
bool order_equal(Order a, Order b, Shape shape);

// Dense strides, which are 0 for axes of size 1.
void order_strides(Order order, Shape shape, int64_t strides[MAX_RANK]);

// Translate an order between a view and its operand, so that neighbours stay neighbours. They return false
// where no order does that.
bool order_of_view(const Node *view, Order of_operand, Order *order);
bool order_of_operand(const Node *view, Order of_view, Order *order);

// Finds the strides with which the same elements have another shape. Returns false where there are none.
bool reshape_strides(Shape from, const int64_t *strides, Shape to, int64_t reshaped[MAX_RANK]);

#endif
