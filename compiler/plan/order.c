#include "plan/order.h"

#include <string.h>

Order order_row_major(void) {
  Order order;
  for (int at = 0; at < MAX_RANK; at++)
    order.axes[at] = (int8_t)at;
  return order;
}

Order order_channels_last(int rank) {
  Order order = order_row_major();
  for (int at = 1; at < rank; at++)
    order.axes[at] = (int8_t)(at + 1 < rank ? at + 1 : 1);
  return order;
}

Order order_column_major(int rank) {
  Order order = order_row_major();
  order.axes[rank - 2] = (int8_t)(rank - 1);
  order.axes[rank - 1] = (int8_t)(rank - 2);
  return order;
}

bool order_matters(Shape shape) {
  int long_axes = 0;
  for (int axis = 0; axis < shape.rank; axis++)
    long_axes += shape.dims[axis] > 1;
  return long_axes > 1;
}

void order_strides(Order order, Shape shape, int64_t strides[MAX_RANK]) {
  memset(strides, 0, MAX_RANK * sizeof *strides);
  int64_t stride = 1;
  for (int at = shape.rank - 1; at >= 0; at--) {
    int64_t size = shape.dims[order.axes[at]];
    strides[order.axes[at]] = size > 1 ? stride : 0;
    stride *= size;
  }
}

bool order_equal(Order a, Order b, Shape shape) {
  int64_t of_a[MAX_RANK], of_b[MAX_RANK];
  order_strides(a, shape, of_a);
  order_strides(b, shape, of_b);
  return memcmp(of_a, of_b, sizeof of_a) == 0;
}

bool reshape_strides(Shape from, const int64_t *strides, Shape to, int64_t reshaped[MAX_RANK]) {
  memset(reshaped, 0, MAX_RANK * sizeof *reshaped);
  for (AxisRun old = {0}, new = {0}; next_matching_runs(from, &old, to, &new);) {
    int64_t innermost = strides[old.end - 1], stride = innermost;
    for (int axis = old.end - 1; axis >= old.first; stride *= from.dims[axis--])
      if (from.dims[axis] > 1 && strides[axis] != stride)
        return false;
    stride = innermost;
    for (int axis = new.end - 1; axis >= new.first; stride *= to.dims[axis--])
      reshaped[axis] = to.dims[axis] > 1 ? stride : 0;
  }
  return true;
}

// Sorts the axes by falling stride. One of size 1 stays behind the axis before it.
static Order order_by_strides(int64_t *strides, int rank) {
  Order order = order_row_major();
  for (int axis = 0; axis < rank; axis++) {
    if (!strides[axis])
      strides[axis] = axis > 0 ? strides[axis - 1] : INT64_MAX;
    int at = axis;
    for (; at > 0 && strides[order.axes[at - 1]] < strides[axis]; at--)
      order.axes[at] = order.axes[at - 1];
    order.axes[at] = (int8_t)axis;
  }
  return order;
}

static bool reshape_order(Shape from, Order known, Shape to, Order *order) {
  int64_t strides[MAX_RANK], reshaped[MAX_RANK];
  order_strides(known, from, strides);
  if (!reshape_strides(from, strides, to, reshaped))
    return false;
  *order = order_by_strides(reshaped, to.rank);
  return true;
}

bool order_of_view(const Node *view, Order of_operand, Order *order) {
  int rank = view->shape.rank;
  *order = of_operand;
  if (view->op == OP_RESHAPE)
    return reshape_order(view->operands[0]->shape, of_operand, view->shape, order);
  for (int at = 0; view->op == OP_TRANSPOSE && at < rank; at++)
    for (int axis = 0; axis < rank; axis++)
      if (view->attr.order[axis] == of_operand.axes[at])
        order->axes[at] = (int8_t)axis;
  for (int at = 0; view->op == OP_WINDOW && at < rank; at++) // the cells of a window are far apart
    order->axes[at] = (int8_t)(at > 0 ? of_operand.axes[at - 1] : rank - 1);
  return view->op != OP_BROADCAST;
}

bool order_of_operand(const Node *view, Order of_view, Order *order) {
  int rank = view->shape.rank;
  *order = of_view;
  if (view->op == OP_RESHAPE)
    return reshape_order(view->shape, of_view, view->operands[0]->shape, order);
  for (int at = 0; view->op == OP_TRANSPOSE && at < rank; at++)
    order->axes[at] = (int8_t)view->attr.order[of_view.axes[at]];
  if (view->op == OP_WINDOW) {
    *order = order_row_major();
    for (int at = 0, kept = 0; at < rank; at++)
      if (of_view.axes[at] != rank - 1)
        order->axes[kept++] = of_view.axes[at];
  }
  return true;
}
