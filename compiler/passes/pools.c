// The gradient of a max-pool is 0 except where it took its values. Whatever multiplies that gradient, or sums
// it, is therefore computed at those places alone, before the gradient is spread out again.
#include "graph/build.h"
#include "passes/passes.h"

enum { MAX_CELLS = 9, MAX_DEPTH = 6 };

// A gradient that has been spread out.
typedef struct {
  Graph *graph;
  Node *argmax; // over the windows' cells
  Node *pooled; // the gradient before it was spread, in the shape of argmax
  Axes axes;    // along which the windows slide
} Spread;

// What build_unwindow_sum made `x` of, or NULL. Windows that do not overlap leave nothing to sum.
static const Node *unwindow_of(const Node *x) {
  if (x->op != OP_RESHAPE)
    return NULL;
  const Node *copies = x->operands[0]->op == OP_SUM ? x->operands[0]->operands[0] : x->operands[0];
  Axes last = copies->op == OP_UNWINDOW ? AXIS(copies->shape.rank - 1) : 0;
  return last && shape_equal(shape_without(copies->shape, last), x->shape) ? copies : NULL;
}

// Returns the windows whose gradient `x` is, or the tensor that they were taken from; or NULL.
static const Node *match_spread(Node *x, Spread *spread) {
  if (unwindow_of(x)) {
    const Attributes *attr = &unwindow_of(x)->attr;
    const Node *windows = match_spread(unwindow_of(x)->operands[0], spread);
    spread->axes |= AXIS(attr->axis);
    bool reverses = windows && windows->op == OP_WINDOW && windows->attr.axis == attr->axis &&
                    windows->attr.start == attr->start && windows->attr.step == attr->step;
    return reverses && shape_equal(windows->operands[0]->shape, x->shape) ? windows->operands[0] : NULL;
  }
  if (x->op != OP_WHERE || x->operands[0]->op != OP_EQ || x->operands[1]->op != OP_BROADCAST ||
      !node_is_constant(x->operands[2], 0))
    return NULL;
  const Node *chosen = x->operands[0]->operands[1];
  if (chosen->op != OP_BROADCAST || chosen->operands[0]->op != OP_ARGMAX)
    return NULL;
  spread->argmax = chosen->operands[0];
  spread->pooled = x->operands[1]->operands[0];
  const Node *cells = spread->argmax->operands[0];
  Axes axes = spread->argmax->attr.axes;
  return shape_count_of(spread->pooled->shape, axes) == 1 && shape_count_of(cells->shape, axes) <= MAX_CELLS
             ? cells
             : NULL;
}

static bool find_spread(Graph *graph, Node *x, Spread *spread) {
  *spread = (Spread){.graph = graph};
  if (!unwindow_of(x) || !match_spread(x, spread) ||
      spread->argmax->attr.axes != (ALL_AXES(spread->argmax->shape.rank) & ~ALL_AXES(x->shape.rank)))
    return false;
  spread->pooled = build_broadcast(graph, spread->pooled, spread->argmax->shape);
  return true;
}

// Spreads another gradient as `x` was spread.
static Node *spread_like(Graph *graph, const Node *x, Node *pooled) {
  if (!unwindow_of(x))
    return build_where(graph, x->operands[0], pooled, x->operands[2]);
  const Node *unwindow = unwindow_of(x);
  return build_unwindow_sum(graph, spread_like(graph, unwindow->operands[0], pooled), unwindow->attr.axis,
                            unwindow->attr.start, unwindow->attr.step, x->shape.dims[unwindow->attr.axis]);
}

static Node *windows_like(Graph *graph, const Node *windows, Node *x) {
  if (windows->shape.rank == x->shape.rank)
    return x;
  int axis = windows->attr.axis;
  return build_window(graph, windows_like(graph, windows->operands[0], x), axis, windows->attr.start,
                      windows->attr.step, windows->shape.dims[axis],
                      windows->shape.dims[windows->shape.rank - 1], 0);
}

// The forward pass stores these, since it has the windows at hand.
static Node *pick_cells(const Spread *spread, Node *x) {
  Graph *graph = spread->graph;
  Axes axes = spread->argmax->attr.axes;
  Node *windows = windows_like(graph, spread->argmax->operands[0], x),
       *picked = slice_cell(graph, windows, axes, 0);
  for (int64_t cell = 1; cell < shape_count_of(windows->shape, axes); cell++)
    picked = build_where(graph, build_with_number(graph, OP_EQ, spread->argmax, (double)cell),
                         slice_cell(graph, windows, axes, cell), picked);
  return build_stored(graph, picked, comes_from_product(x));
}

// The elements of x at the places that the pool took.
static Node *pick(const Spread *spread, Node *x, int depth) {
  Graph *graph = spread->graph;
  Shape shape = spread->argmax->shape;
  if (x->op == OP_CONSTANT)
    return build_constant(graph, x->type, shape, x->attr.value);
  if (x->op == OP_BROADCAST && shape_count_of(x->operands[0]->shape, spread->axes) == 1) {
    Shape raised = x->operands[0]->shape;
    while (raised.rank < shape.rank)
      raised = shape_insert(raised, raised.rank, 1);
    return build_broadcast(graph, build_reshape(graph, x->operands[0], raised), shape);
  }
  if (node_kind(x) != KIND_ELEMENTWISE || x->op == OP_STORED || x->op == OP_CHECK || depth == MAX_DEPTH)
    return pick_cells(spread, x);
  Node *operands[3];
  for (int at = 0; at < x->operand_count; at++)
    operands[at] = pick(spread, x->operands[at], depth + 1);
  return build_node(graph, x->op, x->type, shape, x->attr, x->operand_count, operands);
}

// Whether the node is 0 wherever this operand is, and is more than a scaling of it.
static bool passes_zeros(const Node *node, Node *const *operands, int at) {
  if (node->op == OP_MUL)
    return operands[1 - at]->op != OP_BROADCAST && operands[1 - at]->op != OP_CONSTANT;
  return node->op == OP_WHERE && at > 0 && node_is_constant(operands[3 - at], 0);
}

Node *shrink_pool_gradients(Graph *graph, const Node *original, Node *const *operands, void *context) {
  (void)context;
  Spread spread;
  if (original->origin.phase != PHASE_BACKWARD)
    return NULL;
  if (original->op == OP_SUM && find_spread(graph, operands[0], &spread) &&
      !(spread.axes & ~original->attr.axes))
    return build_reshape(graph, build_reduce(graph, OP_SUM, spread.pooled, original->attr.axes),
                         original->shape);
  for (int at = 0; at < original->operand_count; at++) {
    if (!passes_zeros(original, operands, at) || !find_spread(graph, operands[at], &spread))
      continue;
    Node *picked[3];
    for (int other = 0; other < original->operand_count; other++)
      picked[other] = other == at ? spread.pooled : pick(&spread, operands[other], 0);
    Node *pooled = build_node(graph, original->op, original->type, spread.pooled->shape, original->attr,
                              original->operand_count, picked);
    return spread_like(graph, operands[at], pooled);
  }
  return NULL;
}
