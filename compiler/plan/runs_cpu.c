// A group norm's statistics change every few channels, which would cut the vectors short. Such reductions are
// first made for each channel, and what is broadcast back is first spread over the channels.
#include "graph/build.h"
#include "plan/stages.h"
#include "plan/stages_cpu.h"

enum { LONG_RUN = 32, LEAST_REPEATS = 16 };

// The innermost axes of a tensor, as long as they are among `axes` or of size 1.
static Axes innermost_among(const Routine *routine, const Node *node, Axes axes) {
  Axes run = 0;
  for (int at = node->shape.rank - 1; at >= 0; at--) {
    int axis = (unsigned char)value_of(routine, node)->order.axes[at];
    if (node->shape.dims[axis] > 1 && !(axes & AXIS(axis)))
      break;
    run |= AXIS(axis) & axes;
  }
  return run;
}

// The part of `axes` that is a short innermost run, where the others repeat it often enough; or 0.
static Axes short_run(const Routine *routine, const Node *node, Axes axes) {
  Axes run = innermost_among(routine, node, axes);
  int64_t length = shape_count_of(node->shape, run);
  return length > 1 && length < LONG_RUN && shape_count_of(node->shape, axes & ~run) >= LEAST_REPEATS ? run
                                                                                                      : 0;
}

static Node *spread(Graph *graph, const Routine *routine, const Node *reader, Node *broadcast) {
  Node *x = broadcast->operands[0];
  Axes stretched = 0;
  for (int axis = 0; axis < x->shape.rank; axis++)
    stretched |= x->shape.dims[axis] == 1 ? AXIS(axis) : 0;
  Axes run = short_run(routine, reader, stretched);
  if (!run || node_count(x) == 1)
    return broadcast;
  Node *spread = build_broadcast(graph, x, shape_reduced(broadcast->shape, stretched & ~run));
  return build_broadcast(graph, build_stored(graph, spread, false), broadcast->shape);
}

static Node *lengthen(Graph *graph, const Node *original, Node *const *operands, void *context) {
  const Routine *routine = context;
  if (node_kind(original) == KIND_REDUCTION && is_large(original->operands[0])) {
    Axes run = short_run(routine, original->operands[0], original->attr.axes);
    return run ? build_reduce(graph, original->op,
                              build_reduce(graph, original->op, operands[0], original->attr.axes & ~run), run)
               : NULL;
  }
  if (node_kind(original) != KIND_ELEMENTWISE || !is_large(original))
    return NULL;
  Node *spread_operands[3];
  for (int at = 0; at < original->operand_count; at++)
    spread_operands[at] =
        operands[at]->op == OP_BROADCAST ? spread(graph, routine, original, operands[at]) : operands[at];
  return graph_add_like(graph, original, spread_operands);
}

Graph *lengthen_runs(const Routine *routine) {
  return graph_rewrite(routine->graph, sharing_graph(routine->arena), lengthen, (void *)routine);
}
