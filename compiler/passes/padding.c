// A product that was padded for the tensor cores is cropped, and what is computed from it is padded again for
// the next. Here the work between them is done at the padded width instead, where it has whole vectors and
// can join the products' kernels. What the extra elements hold never shows: sums and products mask them.
#include "graph/build.h"
#include "passes/passes.h"

// The axis along which a node is padded, and its size there.
typedef struct {
  Graph *graph;
  int axis;
  int64_t size;
} Padding;

Node *build_crop(Graph *graph, Node *x, int axis, int64_t size) {
  Attributes attr = {.axis = axis, .step = 1, .slot = 1};
  return build_node(graph, OP_SLICE, x->type, shape_with(x->shape, axis, size), attr, 1, &x);
}

static bool is_crop(const Node *x) {
  return x->op == OP_SLICE && x->attr.slot;
}

static Node *widen(const Padding *padding, Node *x) {
  Graph *graph = padding->graph;
  int axis = padding->axis;
  Shape shape = shape_with(x->shape, axis, padding->size);
  if (is_crop(x) && shape_equal(x->operands[0]->shape, shape))
    return x->operands[0];
  if (x->op == OP_CONSTANT || x->op == OP_IOTA)
    return build_node(graph, x->op, x->type, shape, x->attr, 0, NULL);
  if (x->op != OP_BROADCAST)
    return build_pad(graph, x, axis, 0, 1, padding->size, 0);
  Node *source = x->operands[0];
  if (source->shape.dims[axis] > 1) // a padded copy can be read in whole vectors
    source = is_crop(source) ? widen(padding, source) : build_stored(graph, widen(padding, source), false);
  return build_broadcast(graph, source, shape);
}

static Node *mask_extra(Graph *graph, const Node *crop, double value) {
  Node *wide = crop->operands[0];
  int axis = crop->attr.axis;
  Node *place = build_iota(graph, wide->shape, axis);
  Node *is_real = build_with_number(graph, OP_LT, place, (double)crop->shape.dims[axis]);
  return build_where(graph, is_real, wide, build_like(graph, wide, value));
}

// Where an axis of the operand is in the view, or -1 where the view changes it.
static int axis_in_view(const Node *view, int axis) {
  const Node *x = view->operands[0];
  for (AxisRun old = {0}, new = {0};
       view->op == OP_RESHAPE &&next_matching_runs(x->shape, &old, view->shape, &new);)
    if (old.first == axis && old.end == axis + 1 && new.end == new.first + 1)
      return new.first;
  for (int at = 0; view->op == OP_TRANSPOSE && at < view->shape.rank; at++)
    if (view->attr.order[at] == axis)
      return at;
  switch (view->op) {
  case OP_BROADCAST: return x->shape.dims[axis] > 1 ? axis : -1;
  case OP_SLICE:
  case OP_PAD:
  case OP_WINDOW: return view->attr.axis != axis ? axis : -1;
  case OP_UNWINDOW: return view->attr.axis != axis && axis < x->shape.rank - 1 ? axis : -1;
  default: return -1;
  }
}

// The node on wider operands, and cropped again.
static Node *widen_node(const Padding *padding, const Node *node, Node *const *operands) {
  Shape shape = shape_with(node->shape, padding->axis, padding->size);
  Node *wide =
      build_node(padding->graph, node->op, node->type, shape, node->attr, node->operand_count, operands);
  return build_crop(padding->graph, wide, padding->axis, node->shape.dims[padding->axis]);
}

static Node *carry_through_view(Padding padding, const Node *view, const Node *crop) {
  const Attributes *attr = &view->attr;
  if (view->op == OP_PAD && attr->axis == padding.axis && attr->start == 0 && attr->step == 1 &&
      view->shape.dims[padding.axis] == padding.size)
    return mask_extra(padding.graph, crop, attr->value);
  padding.axis = is_crop(view) ? -1 : axis_in_view(view, padding.axis);
  return padding.axis < 0 ? NULL : widen_node(&padding, view, crop->operands);
}

static Node *carry_through_reduction(const Padding *padding, const Node *node, const Node *crop) {
  if (!(node->attr.axes & AXIS(padding->axis)))
    return widen_node(padding, node, crop->operands);
  Node *masked = mask_extra(padding->graph, crop, reduction_identity(node->op, node->type));
  return graph_add_like(padding->graph, node, &masked);
}

Node *carry_padding(Graph *graph, const Node *original, Node *const *operands, void *context) {
  (void)context;
  const Node *crop = NULL;
  for (int at = 0; at < original->operand_count && !crop; at++)
    crop = is_crop(operands[at]) ? operands[at] : NULL;
  if (!crop || original->origin.phase == PHASE_UPDATE || original->op == OP_CHECK)
    return NULL;
  Padding padding = {graph, crop->attr.axis, crop->operands[0]->shape.dims[crop->attr.axis]};
  if (node_kind(original) == KIND_VIEW)
    return carry_through_view(padding, original, crop);
  if (node_kind(original) == KIND_REDUCTION)
    return carry_through_reduction(&padding, original, crop);
  if (node_kind(original) != KIND_ELEMENTWISE)
    return NULL;
  Node *wide[3];
  for (int at = 0; at < original->operand_count; at++)
    wide[at] = widen(&padding, operands[at]);
  return widen_node(&padding, original, wide);
}
