#include "passes/simplify.h"

#include "graph/build.h"
#include "passes/passes.h"

// A kernel takes each part of a concat as an argument, and has room for only so many.
enum { MAX_CONCAT_PARTS = 32 };

static Node *nest_concat(Graph *graph, const Node *wanted) {
  int half = wanted->operand_count / 2, axis = wanted->attr.axis;
  Node *halves[] = {build_concat(graph, half, wanted->operands, axis),
                    build_concat(graph, wanted->operand_count - half, wanted->operands + half, axis)};
  return build_concat(graph, 2, halves, axis);
}

// Removes what the planner does not know.
static Node *normalize(Graph *graph, const Node *wanted) {
  if (node_kind(wanted) == KIND_CLOSED_FORM || wanted->op == OP_COPY || wanted->op == OP_STOP_GRAD)
    return wanted->operands[0];
  if (node_kind(wanted) == KIND_REDUCTION && node_count(wanted) == node_count(wanted->operands[0]))
    if (wanted->op != OP_VARIANCE)
      return wanted->op == OP_ARGMAX ? build_like(graph, wanted, 0) : wanted->operands[0];
  if (wanted->op == OP_CONCAT && wanted->operand_count > MAX_CONCAT_PARTS)
    return nest_concat(graph, wanted);
  return NULL;
}

static Node *add_normalized(Graph *graph, const Node *wanted) {
  Node *normal = normalize(graph, wanted);
  return normal ? normal : graph_share(graph, wanted);
}

static Node *apply_rules(Graph *graph, const Node *wanted) {
  if (node_kind(wanted) == KIND_VIEW)
    return simplify_view(graph, wanted);
  if (node_kind(wanted) == KIND_ELEMENTWISE)
    return simplify_elementwise(graph, wanted);
  return wanted->op == OP_SUM ? simplify_sum(graph, wanted) : NULL;
}

static Node *add_simplified(Graph *graph, const Node *wanted) {
  Node *simpler = normalize(graph, wanted);
  simpler = simpler ? simpler : apply_rules(graph, wanted);
  return simpler ? simpler : graph_share(graph, wanted);
}

Graph *simplifying_graph(Arena *arena, const Target *target) {
  Graph *graph = graph_create(arena);
  graph->simplify = target->unoptimized ? add_normalized : add_simplified;
  return graph;
}
