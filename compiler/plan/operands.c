#include "plan/operands.h"

#include <string.h>

#include "graph/build.h"
#include "plan/stages.h"

enum { VECTOR_BYTES = 16 };

static Node *wrap(Graph *graph, Node *x, bool narrow, Arrangement arrangement) {
  return build_node(graph, OP_OPERAND, x->type, x->shape, (Attributes){.slot = narrow, .axis = arrangement},
                    1, &x);
}

static Node *wrap_beneath_views(Graph *graph, Node *x, bool narrow) {
  graph->origin = x->origin;
  if (!node_is_strided_view(x))
    return wrap(graph, x, narrow, ARRANGE_ANYHOW);
  Node *beneath = wrap_beneath_views(graph, x->operands[0], narrow);
  return graph_add_like(graph, x, &beneath);
}

// An index that is the same along all later axes is given once.
static Node *without_repeats(Graph *graph, Node *index, int axis) {
  Axes later = ~ALL_AXES(axis + 1);
  if (index->op != OP_BROADCAST || shape_count_of(index->operands[0]->shape, later) > 1)
    return index;
  return build_broadcast(graph, index->operands[0], shape_reduced(index->shape, later));
}

// A product reads a matrix either way round, so it shares one copy with its adjoints.
static Node *wrap_operand(Graph *graph, Node *x, bool narrow, Arrangement arrangement) {
  int last = x->shape.rank - 1;
  if (arrangement != ARRANGE_MATRICES || x->op != OP_TRANSPOSE || x->attr.order[last] != last - 1 ||
      x->attr.order[last - 1] != last)
    return wrap(graph, wrap_beneath_views(graph, x, narrow), narrow, arrangement);
  Node *beneath = wrap_operand(graph, x->operands[0], narrow, arrangement);
  return graph_add_like(graph, x, &beneath);
}

// Marks an input's wrappers with attr.step: their reader can follow the caller's pointers, as a recorded call
// cannot.
static Node *let_follow(Graph *graph, const Node *node) {
  if (node->op == OP_INPUT)
    return (Node *)node;
  Node marked = *node, *beneath = let_follow(graph, node->operands[0]);
  marked.attr.step |= node->op == OP_OPERAND;
  return graph_add_like(graph, &marked, &beneath);
}

static Node *wrap_call(Graph *graph, const Node *original, Node *const *operands, void *target) {
  if (!node_is_call(original))
    return NULL;
  Node **wrapped = arena_copy(graph->arena, operands, (size_t)original->operand_count * sizeof *operands);
  if (original->op == OP_SCATTER)
    wrapped[1] = without_repeats(graph, wrapped[1], original->attr.axis);
  for (int at = 0; at < original->operand_count; at++) {
    if (wrapped[at]->op == OP_ABSENT)
      continue;
    Need need = call_row(original->op)->operand(original, at);
    bool narrow = storage_of(wrapped[at]->type, need.narrow, target) == STORAGE_NARROW;
    wrapped[at] = wrap_operand(graph, wrapped[at], narrow, need.arrangement);
    if (call_row(original->op)->is_kernel && node_beneath_views(operands[at])->op == OP_INPUT)
      wrapped[at] = let_follow(graph, wrapped[at]);
  }
  graph->origin = original->origin;
  return graph_add_like(graph, original, wrapped);
}

Graph *wrap_operands(const Graph *graph, const Target *target) {
  return graph_rewrite(graph, sharing_graph(graph->arena), wrap_call, (void *)target);
}

Order arranged_order(Arrangement arrangement, int rank) {
  return arrangement == ARRANGE_CHANNELS_LAST ? order_channels_last(rank) : order_row_major();
}

static bool apply_view(const Node *view, Access *access) {
  const Access before = *access;
  int axis = view->attr.axis;
  if (view->op == OP_RESHAPE)
    return reshape_strides(view->operands[0]->shape, before.strides, view->shape, access->strides);
  for (int at = 0; view->op == OP_TRANSPOSE && at < view->shape.rank; at++)
    access->strides[at] = before.strides[view->attr.order[at]];
  if (view->op == OP_SLICE) {
    access->offset += view->attr.start * before.strides[axis];
    access->strides[axis] *= view->shape.dims[axis] > 1 ? view->attr.step : 0;
  }
  return true;
}

// Follows views and elided wrappers down to the value that they rearrange. Returns false where strides cannot
// express them.
static bool find_access(const Routine *routine, const Node *node, Access *access) {
  const Value *value = value_of(routine, node);
  if (value->elided)
    return find_access(routine, node->operands[0], access);
  if (node_is_strided_view(node) && !value->stored)
    return find_access(routine, node->operands[0], access) && apply_view(node, access);
  *access = (Access){.buffer = value->buffer};
  order_strides(value->order, node->shape, access->strides);
  return true;
}

Access operand_access(const Routine *routine, const Node *operand) {
  Access access = {0};
  find_access(routine, operand, &access);
  return access;
}

static bool is_dense(const Access *access, Shape shape, Order order) {
  int64_t strides[MAX_RANK];
  order_strides(order, shape, strides);
  return memcmp(strides, access->strides, sizeof strides) == 0;
}

// Whether one axis has stride 1, and the others step over whole, aligned runs of it. The batch of a product
// may stand still.
static bool has_runs_along(const Access *access, Shape shape, int inner, int64_t multiple, bool is_matrix) {
  for (int axis = 0; axis < shape.rank; axis++) {
    int64_t stride = access->strides[axis];
    if (shape.dims[axis] == 1 || (is_matrix && stride == 0 && axis < shape.rank - 2))
      continue;
    if (axis == inner ? stride != 1 : stride < shape.dims[inner] || stride % multiple)
      return false;
  }
  return true;
}

static bool is_arranged(const Access *access, Shape shape, Arrangement arrangement, int64_t multiple) {
  int last = shape.rank - 1;
  if (access->offset % multiple)
    return false;
  if (is_dense(access, shape, arranged_order(arrangement, shape.rank)))
    return true;
  if (arrangement == ARRANGE_MATRICES)
    return is_dense(access, shape, order_column_major(shape.rank)) ||
           (shape.dims[last] > 1 && has_runs_along(access, shape, last, multiple, true)) ||
           (shape.dims[last - 1] > 1 && has_runs_along(access, shape, last - 1, multiple, true));
  return arrangement == ARRANGE_ROWS && has_runs_along(access, shape, last, multiple, false);
}

// Whether a value can be stored in this way for all that read it. A small one is not rounded for the sake of
// one reader, since its copy costs next to nothing.
static bool can_serve(const Routine *routine, const Node *node, const Node *wrapper, Storage storage) {
  const Value *value = value_of(routine, node);
  if (node->op == OP_INPUT && routine_is_cuda(routine) && !(wrapper->op == OP_OPERAND && wrapper->attr.step))
    return false;
  if (node->op == OP_CHECK)
    return false;
  return value->fixed ? value->storage == storage : storage != STORAGE_NARROW || is_large(node);
}

// Stores a wrapper's value: in its operand where that can be, or else in the wrapper itself.
static void settle(Routine *routine, const Node *wrapper) {
  Value *value = value_of(routine, wrapper);
  if (value->stored || value->elided)
    return;
  Storage storage = storage_of(wrapper->type, wrapper->attr.slot, routine->target);
  const Node *holder = wrapper->operands[0];
  while (value_of(routine, holder)->elided)
    holder = holder->operands[0];
  value->elided = !node_is_strided_view(holder) && can_serve(routine, holder, wrapper, storage) &&
                  order_equal(value_of(routine, holder)->order, value->order, wrapper->shape);
  holder = value->elided ? holder : wrapper;
  store_value(routine, holder, storage);
  value_of(routine, holder)->from_memory |= wrapper->attr.start;
}

static void place_operand(Routine *routine, const Node *outer) {
  Storage storage = storage_of(outer->type, outer->attr.slot, routine->target);
  int64_t multiple = routine_is_cuda(routine) ? VECTOR_BYTES / storage_bytes(storage, routine->target) : 1;
  const Node *inner = node_beneath_views(outer->operands[0]);
  Access access;
  if (find_access(routine, outer->operands[0], &access) &&
      is_arranged(&access, outer->shape, operand_arrangement(outer), multiple)) {
    settle(routine, inner);
    value_of(routine, outer)->elided = true;
  } else {
    store_value(routine, outer, storage);
  }
}

void place_operands(Routine *routine) {
  EACH (node, routine->graph->nodes)
    if (node->op == OP_STORED)
      settle(routine, node);
    else if (node->op == OP_OPERAND && operand_arrangement(node) != ARRANGE_ANYHOW)
      place_operand(routine, node);
}
