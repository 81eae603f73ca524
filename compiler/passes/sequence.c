#include "passes/sequence.h"

#include "graph/compose.h"
#include "passes/lowering.h"

typedef struct {
  const Target *target;
  Lowered **lowered;           // by the id of the original node
  const ScanOverlap *overlaps; // likewise
} Context;

Node *build_within_length(Graph *graph, Shape shape, int axis, Node *lengths) {
  Node *index = build_iota(graph, shape, axis);
  return build_binary(graph, OP_LT, index, build_along(graph, lengths, 0, shape.rank));
}

static Lowered lower_node(Graph *graph, const Node *original, Node *const *operands, const Context *context) {
  Lowering lowering = {.graph = graph, .target = context->target, .original = original, .x = operands};
  lowering.overlap = context->overlaps[original->id];
  switch (original->op) {
  case OP_RECURRENT: return lower_recurrent(&lowering);
  case OP_RECURRENT_GRAD:
    lowering.forward = context->lowered[original->operands[RECURRENT_GIVEN_Y]->operands[0]->id];
    return lower_recurrent_grad(&lowering);
  case OP_ATTENTION: return lower_attention(&lowering);
  default:
    lowering.forward = context->lowered[original->operands[ATTENTION_GIVEN_Y]->id];
    return lower_attention_grad(&lowering);
  }
}

static bool needs_lowering(const Node *node) {
  return node->op >= OP_RECURRENT && node->op <= OP_ATTENTION_GRAD;
}

static Node *lower(Graph *graph, const Node *original, Node *const *operands, void *data) {
  Context *context = data;
  if (original->op == OP_RESULT && needs_lowering(original->operands[0]))
    return context->lowered[original->operands[0]->id]->results[original->attr.slot];
  if (!needs_lowering(original))
    return NULL;
  Lowered *lowered = context->lowered[original->id] = NEW(graph->arena, Lowered);
  *lowered = lower_node(graph, original, operands, context);
  return lowered->results[0];
}

Graph *lower_sequences(const Graph *graph, const Target *target) {
  Context context = {target, NEW_ARRAY(graph->arena, Lowered *, graph->nodes.count),
                     pair_layers(graph, target)};
  return graph_rewrite(graph, graph_create(graph->arena), lower, &context);
}
