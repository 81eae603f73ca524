// A view changes the coordinates at which its operand is read, and may guard them.
#include "plan/evaluator.h"
#include "plan/index.h"

// Evaluates x where its coordinate along the axis, and the condition, allow; elsewhere gives `otherwise`.
static const Scalar *evaluate_if(Evaluator *evaluator, const Node *x, Place place, int axis,
                                 const Scalar *condition, const Scalar *otherwise) {
  Scalars *scalars = evaluator->scalars;
  const Scalar *inside = index_within(scalars, place.along[axis], x->shape.dims[axis]);
  condition = condition ? scalar_and(scalars, condition, inside) : inside;
  if (scalar_is(condition, 0))
    return otherwise;
  place.guard = scalar_and(scalars, place.guard, condition);
  const Scalar *value = evaluate_at(evaluator, x, &place);
  // On cuda a pack that is not read holds zeros.
  if (routine_is_cuda(evaluator->routine) && value->kind == SCALAR_ELEMENT && scalar_is(otherwise, 0) &&
      scalar_implies(value->operands[0]->operands[1], condition))
    return value;
  return scalar_where(scalars, condition, value, otherwise);
}

static const Scalar *evaluate_reshape(Evaluator *evaluator, const Node *node, const Place *place) {
  Scalars *scalars = evaluator->scalars;
  const Node *x = node->operands[0];
  Place from = {.guard = place->guard};
  for (int axis = 0; axis < x->shape.rank; axis++)
    from.along[axis] = index_number(scalars, 0);
  for (AxisRun old = {0}, new = {0}; next_matching_runs(x->shape, &old, node->shape, &new);) {
    const Scalar *position = place->along[new.first];
    for (int axis = new.first + 1; axis < new.end; axis++)
      if (node->shape.dims[axis] > 1)
        position = index_combine(scalars, position, node->shape.dims[axis], place->along[axis]);
    for (int axis = old.end - 1; axis >= old.first; axis--)
      from.along[axis] =
          axis == old.first ? position : index_take_coordinate(scalars, &position, x->shape.dims[axis]);
  }
  return evaluate_at(evaluator, x, &from);
}

static const Scalar *evaluate_pad(Evaluator *evaluator, const Node *node, Place place) {
  Scalars *scalars = evaluator->scalars;
  int axis = node->attr.axis;
  int64_t sign = node->attr.step < 0 ? -1 : 1, step = sign * node->attr.step;
  const Scalar *distance = index_affine(scalars, place.along[axis], sign, -sign * node->attr.start);
  place.along[axis] = index_quotient(scalars, distance, step);
  return evaluate_if(evaluator, node->operands[0], place, axis,
                     index_within(scalars, index_remainder(scalars, distance, step), 1),
                     scalar_constant(scalars, node->type, node->attr.value));
}

static const Scalar *evaluate_window(Evaluator *evaluator, const Node *node, Place place) {
  Scalars *scalars = evaluator->scalars;
  int axis = node->attr.axis, last = node->shape.rank - 1;
  const Scalar *first = index_affine(scalars, place.along[axis], node->attr.step, node->attr.start);
  place.along[axis] = index_combine(scalars, first, 1, place.along[last]);
  place.along[last] = NULL;
  return evaluate_if(evaluator, node->operands[0], place, axis, NULL,
                     scalar_constant(scalars, node->type, node->attr.value));
}

// Copy c of a cell is in the c-th window back from the last that starts at or before the cell.
static const Scalar *evaluate_unwindow(Evaluator *evaluator, const Node *node, Place place) {
  Scalars *scalars = evaluator->scalars;
  const Node *windows = node->operands[0];
  int axis = node->attr.axis, last = node->shape.rank - 1;
  int64_t step = node->attr.step;
  const Scalar *distance = index_affine(scalars, place.along[axis], 1, -node->attr.start);
  const Scalar *copy = place.along[last];
  place.along[axis] = index_combine(scalars, copy, -1, index_quotient(scalars, distance, step));
  place.along[last] = index_combine(scalars, copy, step, index_remainder(scalars, distance, step));
  return evaluate_if(evaluator, windows, place, axis,
                     index_within(scalars, place.along[last], windows->shape.dims[last]),
                     scalar_constant(scalars, node->type, 0));
}

static const Scalar *evaluate_concat(Evaluator *evaluator, const Node *node, const Place *place) {
  Scalars *scalars = evaluator->scalars;
  int axis = node->attr.axis;
  const Scalar *value = NULL;
  int64_t start = 0;
  for (int at = 0; at < node->operand_count; start += node->operands[at++]->shape.dims[axis]) {
    Place in_part = *place;
    in_part.along[axis] = index_affine(scalars, place->along[axis], 1, -start);
    const Scalar *inside = index_within(scalars, in_part.along[axis], node->operands[at]->shape.dims[axis]);
    if (scalar_is(inside, 0))
      continue;
    in_part.guard = scalar_and(scalars, place->guard, inside);
    const Scalar *part = evaluate_at(evaluator, node->operands[at], &in_part);
    value = !value ? part
                   : (routine_is_cuda(evaluator->routine) ? scalar_choose_early
                                                          : scalar_where)(scalars, inside, part, value);
  }
  return value ? value : scalar_constant(scalars, node->type, 0);
}

const Scalar *evaluate_view(Evaluator *evaluator, const Node *node, const Place *place) {
  Scalars *scalars = evaluator->scalars;
  const Node *x = node->operands[0];
  int axis = node->attr.axis;
  Place from = *place;
  switch (node->op) {
  case OP_RESHAPE: return evaluate_reshape(evaluator, node, place);
  case OP_PAD: return evaluate_pad(evaluator, node, from);
  case OP_WINDOW: return evaluate_window(evaluator, node, from);
  case OP_UNWINDOW: return evaluate_unwindow(evaluator, node, from);
  case OP_CONCAT: return evaluate_concat(evaluator, node, place);
  case OP_SLICE:
    from.along[axis] = index_affine(scalars, from.along[axis], node->attr.step, node->attr.start);
    break;
  case OP_GATHER:
    from.along[axis] =
        index_from_value(scalars, evaluate_at(evaluator, node->operands[1], place), x->shape.dims[axis]);
    break;
  default:
    for (axis = 0; axis < node->shape.rank; axis++)
      if (node->op == OP_TRANSPOSE)
        from.along[node->attr.order[axis]] = place->along[axis];
      else if (x->shape.dims[axis] == 1)
        from.along[axis] = index_number(scalars, 0);
  }
  return evaluate_at(evaluator, x, &from);
}
