// A group with few filters would fill only part of a CPU's vectors, or of a GPU's tiles. Neighbouring groups
// become one, whose filters are 0 between them.
#include "graph/build.h"
#include "passes/passes.h"
#include "support/card.h"

enum { VECTOR = 16, TILE = 32, OCTET = 8, WIDEST_MERGED = 128, MIN_MULTIPLICATIONS = 1 << 16 };

// Filters as [merged groups, group, its filters, group, its channels and taps], with zeros where the groups
// differ.
static Node *keep_diagonal(Graph *graph, Node *blocks) {
  Node *same =
      build_binary(graph, OP_EQ, build_iota(graph, blocks->shape, 1), build_iota(graph, blocks->shape, 3));
  return build_where(graph, same, blocks, build_like(graph, blocks, 0));
}

static int64_t groups_in_vector(int64_t groups, int64_t columns) {
  int64_t merged = max64(VECTOR / columns, 1);
  while (groups % merged)
    merged--;
  return merged;
}

// Tensor cores need whole octets of both, unless there is one group, which can be padded.
static int64_t groups_in_tile(int64_t groups, int64_t channels, int64_t filters) {
  for (int64_t merged = 1; merged <= groups && merged * min64(channels, filters) <= WIDEST_MERGED; merged++) {
    bool is_whole = groups % merged == 0 && merged * channels % OCTET == 0 && merged * filters % OCTET == 0;
    if (merged == groups || (is_whole && merged * max64(channels, filters) >= TILE))
      return merged;
  }
  return 1;
}

Node *merge_narrow_groups(Graph *graph, const Node *original, Node *const *operands, void *context) {
  const Target *target = context;
  if (!node_is_conv(original) || original->attr.conv.per_row)
    return NULL;
  ConvShapes shapes = conv_shapes(original);
  ConvGeometry geometry = original->attr.conv;
  int64_t filters = shapes.filters.dims[0] / geometry.groups, channels = shapes.filters.dims[1];
  int64_t terms = shape_count(shapes.filters) / shapes.filters.dims[0];
  int64_t merged =
      target->device == DEVICE_CPU
          ? groups_in_vector(geometry.groups, original->op == OP_CONV_GRAD_DATA ? channels : filters)
      : card_runs_templates(target) ? groups_in_tile(geometry.groups, channels, filters)
                                    : 1;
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
  geometry.joined = target->device == DEVICE_CPU ? merged : 0;
  Node *repeated =
      build_broadcast(graph, build_reshape(graph, operands[1], shape_with(blocks, 3, 1)), blocks);
  return build_conv(graph, original->op, operands[0],
                    build_reshape(graph, keep_diagonal(graph, repeated), wide), geometry, original->shape);
}
