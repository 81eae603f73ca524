// A group with few filters would fill only part of a CPU's vectors. Neighbouring groups become one, whose
// filters are 0 between them.
#include "graph/build.h"
#include "passes/passes.h"

enum { VECTOR = 16, MIN_MULTIPLICATIONS = 1 << 16 };

// Filters as [merged groups, group, its filters, group, its channels and taps], with zeros where the groups
// differ.
static Node *keep_diagonal(Graph *graph, Node *blocks) {
  Node *same =
      build_binary(graph, OP_EQ, build_iota(graph, blocks->shape, 1), build_iota(graph, blocks->shape, 3));
  return build_where(graph, same, blocks, build_like(graph, blocks, 0));
}

Node *merge_narrow_groups(Graph *graph, const Node *original, Node *const *operands, void *context) {
  (void)context;
  if (!node_is_conv(original) || original->attr.conv.per_row)
    return NULL;
  ConvShapes shapes = conv_shapes(original);
  ConvGeometry geometry = original->attr.conv;
  int64_t filters = shapes.filters.dims[0] / geometry.groups, channels = shapes.filters.dims[1];
  int64_t terms = shape_count(shapes.filters) / shapes.filters.dims[0];
  int64_t merged = max64(VECTOR / (original->op == OP_CONV_GRAD_DATA ? channels : filters), 1);
  while (geometry.groups % merged)
    merged--;
  if (merged == 1 || filters * channels == 1 || shape_count(shapes.y) * terms < MIN_MULTIPLICATIONS)
    return NULL;
  geometry.groups /= merged;
  Shape blocks = SHAPE(geometry.groups, merged, filters, merged, terms);
  Shape wide = shape_with(shapes.filters, 1, merged * channels);
  if (original->op == OP_CONV_GRAD_FILTER) {
    Node *all = build_conv(graph, original->op, operands[0], operands[1], geometry, wide);
    Node *own = keep_diagonal(graph, build_reshape(graph, all, blocks));
    return build_reshape(graph, build_reduce(graph, OP_SUM, own, AXIS(3)), shapes.filters);
  }
  geometry.joined = merged;
  Node *repeated =
      build_broadcast(graph, build_reshape(graph, operands[1], shape_with(blocks, 3, 1)), blocks);
  return build_conv(graph, original->op, operands[0],
                    build_reshape(graph, keep_diagonal(graph, repeated), wide), geometry, original->shape);
}
