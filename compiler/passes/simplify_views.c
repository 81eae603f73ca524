// Views of views, and views that change nothing.
#include "graph/build.h"
#include "passes/simplify.h"

static Node *simplify_reshape(Graph *graph, Shape shape, Node *x) {
  if (x->op == OP_RESHAPE)
    return build_reshape(graph, x->operands[0], shape);
  if (x->op == OP_BROADCAST && node_count(x->operands[0]) == 1)
    return build_broadcast(graph, build_reshape(graph, x->operands[0], SCALAR_SHAPE), shape);
  return shape_equal(shape, x->shape) ? x : NULL;
}

static Node *simplify_transpose(Graph *graph, const int32_t *order, Node *x) {
  int32_t combined[MAX_RANK] = {0};
  bool moves = false;
  for (int axis = 0; axis < x->shape.rank; axis++) {
    moves |= order[axis] != axis;
    combined[axis] = x->attr.order[order[axis]];
  }
  if (!moves)
    return x;
  return x->op == OP_TRANSPOSE ? build_transpose(graph, x->operands[0], combined) : NULL;
}

// A slice that lies within one part of a concat is a slice of that part.
static Node *slice_concat(Graph *graph, const Node *slice, const Node *concat) {
  int axis = slice->attr.axis;
  int64_t count = slice->shape.dims[axis], first = slice->attr.start, span = (count - 1) * slice->attr.step;
  for (int at = 0; at < concat->operand_count; at++) {
    Node *part = concat->operands[at];
    if (min64(first, first + span) >= 0 && max64(first, first + span) < part->shape.dims[axis])
      return build_slice(graph, part, axis, first, slice->attr.step, count);
    first -= part->shape.dims[axis];
  }
  return NULL;
}

static Node *simplify_slice(Graph *graph, const Node *wanted, Node *x) {
  const Attributes *outer = &wanted->attr, *inner = &x->attr;
  if (inner->axis != outer->axis)
    return NULL;
  if (x->op == OP_SLICE)
    return build_slice(graph, x->operands[0], outer->axis, inner->start + outer->start * inner->step,
                       outer->step * inner->step, wanted->shape.dims[outer->axis]);
  if (x->op == OP_PAD && inner->start == outer->start && inner->step == outer->step &&
      shape_equal(wanted->shape, x->operands[0]->shape))
    return x->operands[0];
  return x->op == OP_CONCAT ? slice_concat(graph, wanted, x) : NULL;
}

// Pads go beneath transposes, so that a product and its two adjoints share one padded copy.
static Node *simplify_pad(Graph *graph, const Node *wanted, const Node *x) {
  const Attributes *pad = &wanted->attr;
  if (x->op != OP_TRANSPOSE)
    return NULL;
  Node *padded = build_pad(graph, x->operands[0], x->attr.order[pad->axis], pad->start, pad->step,
                           wanted->shape.dims[pad->axis], pad->value);
  return build_transpose(graph, padded, x->attr.order);
}

// Neighbouring slices of one tensor, joined again.
static Node *simplify_concat(Graph *graph, const Node *wanted, Node *first) {
  int axis = wanted->attr.axis;
  int64_t next = first->attr.start;
  for (int at = 0; at < wanted->operand_count; at++) {
    const Node *part = wanted->operands[at];
    if (part->op != OP_SLICE || part->operands[0] != first->operands[0] || part->attr.axis != axis ||
        part->attr.step != 1 || part->attr.start != next)
      return NULL;
    next += part->shape.dims[axis];
  }
  return build_slice(graph, first->operands[0], axis, first->attr.start, 1, wanted->shape.dims[axis]);
}

Node *simplify_view(Graph *graph, const Node *wanted) {
  Node *x = wanted->operands[0];
  Op op = wanted->op;
  bool only_selects = op == OP_RESHAPE || op == OP_TRANSPOSE || op == OP_BROADCAST || op == OP_SLICE;
  if (x->op == OP_CONSTANT && (only_selects || (op == OP_PAD && wanted->attr.value == x->attr.value)))
    return build_like(graph, wanted, x->attr.value);
  if ((op == OP_SLICE || op == OP_PAD) && wanted->attr.step == 1 && shape_equal(wanted->shape, x->shape))
    return x;
  switch (op) {
  case OP_RESHAPE: return simplify_reshape(graph, wanted->shape, x);
  case OP_TRANSPOSE: return simplify_transpose(graph, wanted->attr.order, x);
  case OP_BROADCAST:
    return x->op == OP_BROADCAST ? build_broadcast(graph, x->operands[0], wanted->shape) : NULL;
  case OP_SLICE: return simplify_slice(graph, wanted, x);
  case OP_PAD: return simplify_pad(graph, wanted, x);
  case OP_CONCAT: return wanted->operand_count == 1 ? x : simplify_concat(graph, wanted, x);
  default: return NULL;
  }
}
