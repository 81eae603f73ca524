#include "graph/graph.h"

#include <assert.h>
#include <math.h>
#include <string.h>

Graph *graph_create(Arena *arena) {
  Graph *graph = NEW(arena, Graph);
  graph->arena = arena;
  graph->node_arena = arena_create_within(arena);
  graph->origin.name = "";
  return graph;
}

static Node *append(Graph *graph, const Node *wanted) {
  Node *node = arena_copy(graph->node_arena, wanted, sizeof(Node));
  node->id = graph->nodes.count;
  node->origin = graph->origin;
  node->operands =
      arena_copy(graph->node_arena, wanted->operands, (size_t)wanted->operand_count * sizeof(Node *));
  PUSH(graph->node_arena, graph->nodes, node);
  return node;
}

Node *graph_add(Graph *graph, const Node *wanted) {
  assert(!op_table[wanted->op].arity || op_table[wanted->op].arity == wanted->operand_count);
  return graph->simplify ? graph->simplify(graph, wanted) : append(graph, wanted);
}

// Appends the words of `data` that are not zero, each after its position: most attributes are unused.
static size_t pack_words(uint32_t *key, size_t length, const void *data, size_t bytes) {
  for (uint32_t at = 0; at < bytes / sizeof *key; at++) {
    memcpy(&key[length + 1], (const char *)data + at * sizeof *key, sizeof *key);
    key[length] = at;
    length += key[length + 1] ? 2 : 0;
  }
  key[length] = UINT32_MAX;
  return length + 1;
}

Node *graph_share(Graph *graph, const Node *wanted) {
  enum { FIXED_WORDS = 8 + (sizeof(Shape) + sizeof(Attributes)) / 2, FEW = 8 };
  uint32_t small[FIXED_WORDS + FEW];
  uint32_t *key = wanted->operand_count <= FEW
                      ? small
                      : NEW_ARRAY(graph->arena, uint32_t, FIXED_WORDS + wanted->operand_count);
  key[0] = wanted->op;
  key[1] = wanted->type;
  size_t length = pack_words(key, 2, wanted->shape.dims, (size_t)wanted->shape.rank * sizeof(int64_t));
  length = pack_words(key, length, &wanted->attr, sizeof(Attributes));
  for (int at = 0; at < wanted->operand_count; at++)
    key[length++] = (uint32_t)wanted->operands[at]->id;
  void **slot = map_slot(graph->node_arena, &graph->known, key, length * sizeof *key);
  if (!*slot)
    *slot = append(graph, wanted);
  return *slot;
}

Node *graph_add_like(Graph *graph, const Node *original, Node *const *operands) {
  Node wanted = *original;
  wanted.operands = (Node **)operands;
  return graph_add(graph, &wanted);
}

bool *graph_live_nodes(const Graph *graph) {
  bool *live = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  for (int id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    live[id] |= node->op == OP_OUTPUT || node->op == OP_ASSIGN;
    for (int at = 0; live[id] && at < node->operand_count; at++)
      live[node->operands[at]->id] = true;
  }
  return live;
}

Graph *graph_supersede(Graph *graph, Graph *successor) {
  arena_clear(graph->node_arena);
  *graph = (Graph){.arena = graph->arena};
  return successor;
}

Graph *graph_rewrite(const Graph *from, Graph *into, Rewrite *rewrite, void *context) {
  bool *live = graph_live_nodes(from);
  Node **image = NEW_ARRAY(into->node_arena, Node *, from->nodes.count);
  EACH (node, from->nodes) {
    if (!live[node->id])
      continue;
    Node **operands = NEW_ARRAY(into->node_arena, Node *, node->operand_count);
    for (int at = 0; at < node->operand_count; at++)
      operands[at] = image[node->operands[at]->id];
    into->origin = node->origin;
    Node *result = rewrite ? rewrite(into, node, operands, context) : NULL;
    image[node->id] = result ? result : graph_add_like(into, node, operands);
  }
  return into;
}

ConvShapes conv_shapes(const Node *node) {
  Shape a = node->operands[0]->shape, b = node->operands[1]->shape;
  if (node->op == OP_CONV)
    return (ConvShapes){.x = a, .filters = b, .y = node->shape};
  if (node->op == OP_CONV_GRAD_DATA)
    return (ConvShapes){.x = node->shape, .filters = b, .y = a};
  return (ConvShapes){.x = a, .filters = node->shape, .y = b};
}

double reduction_identity(Op op, Type type) {
  if (op == OP_SUM)
    return 0;
  if (type == TYPE_INT)
    return op == OP_MIN ? INT32_MAX : INT32_MIN;
  return op == OP_MIN ? INFINITY : -INFINITY;
}

const char *type_name(Type type) {
  static const char *const names[] = {
      [TYPE_FLOAT] = "float", [TYPE_INT] = "int", [TYPE_BOOL] = "bool", [TYPE_BYTE] = "byte"};
  return names[type];
}
