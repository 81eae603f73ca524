// A filter's gradient needs its layer's input, which is an activation of a convolution that the backward pass
// keeps anyway. A very large one is not kept too: the kernel that reverses it writes it again, and the
// filter's gradient waits for that.
#include "graph/build.h"
#include "passes/passes.h"

enum { LEAST_BYTES = 96 << 20, MAX_DEPTH = 6 };

typedef struct {
  Graph *graph;
  Node **images;    // by the id of an original node
  NodeList waiting; // filter gradients
} Recomputer;

// The one convolution that x is computed from, besides vectors; or NULL.
static const Node *source_of(const Node *x, int depth) {
  if (x->op == OP_CONV)
    return x;
  if (node_kind(x) != KIND_ELEMENTWISE || x->op == OP_STORED || x->op == OP_CHECK || depth == MAX_DEPTH)
    return NULL;
  const Node *source = NULL;
  for (int at = 0; at < x->operand_count; at++) {
    if (x->operands[at]->op == OP_BROADCAST || x->operands[at]->op == OP_CONSTANT)
      continue;
    const Node *own = source_of(x->operands[at], depth + 1);
    if (!own || (source && own != source))
      return NULL;
    source = own;
  }
  return source;
}

// Only a nonlinear step makes the backward pass keep the source.
static bool is_worth_waiting(const Node *node, const Target *target) {
  if (node->op != OP_CONV_GRAD_FILTER || node->origin.phase != PHASE_BACKWARD)
    return false;
  const Node *x = node->operands[0];
  return node_count(x) * (target_is_narrow(target) ? 2 : 4) >= LEAST_BYTES && x->op != OP_CONV &&
         x->op != OP_ADD && source_of(x, 0);
}

static Node *copy(Recomputer *recomputer, const Node *node, bool recomputes);

static Node *image_of(Recomputer *recomputer, const Node *node) {
  return recomputer->images[node->id] ? recomputer->images[node->id] : copy(recomputer, node, true);
}

static Node *copy(Recomputer *recomputer, const Node *node, bool recomputes) {
  Graph *graph = recomputer->graph;
  Node **operands = NEW_ARRAY(graph->arena, Node *, node->operand_count);
  for (int at = 0; at < node->operand_count; at++)
    operands[at] = image_of(recomputer, node->operands[at]);
  graph->origin = node->origin;
  if (recomputes) {
    Node again = *operands[0];
    again.attr.step = 1; // which makes it a node of its own
    operands[0] = graph_add(graph, &again);
  }
  return recomputer->images[node->id] = graph_add_like(graph, node, operands);
}

// Once a convolution is about to be reversed, the gradient of its result has been computed.
static void release_waiting(Recomputer *recomputer, const Node *reversed) {
  EACH (gradient, recomputer->waiting)
    if (source_of(gradient->operands[0], 0)->origin.name == reversed->origin.name)
      image_of(recomputer, gradient);
}

Graph *recompute_activations(const Graph *graph, const Target *target) {
  Recomputer recomputer = {.graph = simplifying_graph(graph->arena, target),
                           .images = NEW_ARRAY(graph->arena, Node *, graph->nodes.count)};
  const bool *live = graph_live_nodes(graph);
  EACH (node, graph->nodes) {
    if (!live[node->id])
      continue;
    if (node_is_conv(node) && node->origin.phase == PHASE_BACKWARD)
      release_waiting(&recomputer, node);
    if (is_worth_waiting(node, target))
      PUSH(graph->arena, recomputer.waiting, node);
    else
      copy(&recomputer, node, false);
  }
  return recomputer.graph;
}
