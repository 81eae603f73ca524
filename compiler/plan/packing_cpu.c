#include "cpu/scan_sizes.h"
#include "cpu/workspace.h"
#include "graph/build.h"
#include "plan/stages.h"
#include "plan/stages_cpu.h"

// The packed weights have the shape of the plain ones, with room for whole vectors of each product's columns.
static Shape packed_shape(const Node *product) {
  Shape weights = product->operands[1]->shape;
  if (product->op == OP_MATMUL)
    return shape_with(weights, 1, round_up(weights.dims[1], NETC_WIDEST_VECTOR));
  if (product->op == OP_SCAN)
    return shape_with(weights, 1,
                      NETC_GATES(product->attr.cell) * round_up(weights.dims[2], NETC_SCAN_PADDING));
  netc_convolution conv = convolution_of(product);
  return shape_with(weights, 0, netc_packed_conv_count(&conv) / (shape_count(weights) / weights.dims[0]));
}

static bool can_take_packed(const Node *node) {
  if (node->op == OP_MATMUL) // in other phases its operands may trade places
    return node->shape.rank == 2 && node->origin.phase == PHASE_FORWARD;
  return node->op == OP_SCAN || (node->op == OP_CONV && !node->attr.conv.per_row);
}

static Node *pack(Graph *graph, const Node *original, Node *const *operands, void *context) {
  const bool *is_steady = context;
  if (!can_take_packed(original) || is_steady[original->id] || !is_steady[original->operands[1]->id])
    return NULL;
  Attributes attr = original->attr;
  Node **with_packed = arena_copy(graph->arena, operands, (size_t)original->operand_count * sizeof(Node *));
  with_packed[1] = build_node(graph, OP_PACK, TYPE_FLOAT, packed_shape(original), attr, 1, &operands[1]);
  attr.packed = true;
  return build_node(graph, original->op, TYPE_FLOAT, original->shape, attr, original->operand_count,
                    with_packed);
}

Graph *pack_weights(const Graph *graph, const Net *net) {
  return graph_rewrite(graph, sharing_graph(graph->arena), pack, find_steady_nodes(graph, net));
}
