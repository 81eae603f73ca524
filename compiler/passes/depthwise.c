// A depthwise convolution does so little arithmetic for each byte that it is best run as a loop kernel.
#include "graph/build.h"
#include "passes/passes.h"

enum { MAX_TAPS = 25, MIN_CHANNELS = 4 };

typedef struct {
  Graph *graph;
  const ConvGeometry *geometry;
  Shape x, y, filters;
  int taps;
} Depthwise;

// How far a tap lies from the start of its window, along an axis of the tensors.
static int64_t tap_offset(const Depthwise *conv, int64_t tap, int axis) {
  for (int later = conv->filters.rank - 1; later > axis; later--)
    tap /= conv->filters.dims[later];
  return tap % conv->filters.dims[axis] * conv->geometry->dilation[axis - 2] - conv->geometry->pad[axis - 2];
}

// What one tap sees of x, for each element of y.
static Node *tap_input(const Depthwise *conv, Node *x, int tap) {
  for (int axis = 2; axis < conv->x.rank; axis++)
    x = build_stretch(conv->graph, x, axis, tap_offset(conv, tap, axis), conv->geometry->stride[axis - 2],
                      conv->y.dims[axis]);
  return x;
}

// The filters as [taps, channels], so that a kernel reads neighbouring channels together.
static Node *filters_by_tap(const Depthwise *conv, Node *filters) {
  Node *by_channel = build_reshape(conv->graph, filters, SHAPE(conv->x.dims[1], conv->taps));
  Node *flat =
      build_reshape(conv->graph, build_swap_last(conv->graph, by_channel), SHAPE(node_count(filters)));
  return build_reshape(conv->graph, build_stored(conv->graph, flat, false),
                       SHAPE(conv->taps, conv->x.dims[1]));
}

static Node *tap_weight(const Depthwise *conv, Node *by_tap, int tap) {
  Shape per_channel = shape_reduced(conv->x, ~AXIS(1));
  return build_reshape(conv->graph, build_slice(conv->graph, by_tap, 0, tap, 1, 1), per_channel);
}

// The adjoint of tap_input.
static Node *tap_gradient(const Depthwise *conv, Node *dy, int tap) {
  for (int axis = 2; axis < conv->x.rank; axis++) {
    Node *window = build_reshape(conv->graph, dy, shape_insert(dy->shape, dy->shape.rank, 1));
    dy = build_unwindow_sum(conv->graph, window, axis, tap_offset(conv, tap, axis),
                            conv->geometry->stride[axis - 2], conv->x.dims[axis]);
  }
  return dy;
}

static Node *sum_over_taps(const Depthwise *conv, Node *(*shifted)(const Depthwise *, Node *, int),
                           Node *tensor, Node *filters) {
  Node *by_tap = filters_by_tap(conv, filters), *sum = NULL;
  for (int tap = 0; tap < conv->taps; tap++) {
    Node *term = build_mul(conv->graph, shifted(conv, tensor, tap), tap_weight(conv, by_tap, tap));
    sum = sum ? build_add(conv->graph, sum, term) : term;
  }
  return build_stored(conv->graph, sum, true);
}

// This runs over x, as the data's gradient does, so that the two share a kernel and their reads of dy.
static Node *filter_gradient(const Depthwise *conv, Node *x, Node *dy) {
  Node *sums[MAX_TAPS];
  for (int tap = 0; tap < conv->taps; tap++) {
    Node *products = build_mul(conv->graph, tap_gradient(conv, dy, tap), x);
    sums[tap] = build_reduce(conv->graph, OP_SUM, products, ALL_AXES(conv->x.rank) & ~AXIS(1));
  }
  return build_reshape(conv->graph, build_concat(conv->graph, conv->taps, sums, 2), conv->filters);
}

Node *expand_depthwise(Graph *graph, const Node *original, Node *const *operands, void *context) {
  (void)context;
  if (!node_is_conv(original))
    return NULL;
  ConvShapes shapes = conv_shapes(original);
  Depthwise conv = {graph, &original->attr.conv, shapes.x, shapes.y, shapes.filters, 0};
  int64_t channels = conv.x.dims[1], taps = shape_count(conv.filters) / conv.filters.dims[0];
  if (conv.geometry->per_row || conv.geometry->groups != channels || conv.y.dims[1] != channels ||
      channels < MIN_CHANNELS || taps > MAX_TAPS)
    return NULL;
  conv.taps = (int)taps;
  if (original->op == OP_CONV)
    return sum_over_taps(&conv, tap_input, operands[0], operands[1]);
  bool is_of_filters = original->op == OP_CONV_GRAD_FILTER;
  Node *dy = build_node(graph, OP_STORED, TYPE_FLOAT, conv.y, (Attributes){.slot = 1, .start = 1}, 1,
                        &operands[is_of_filters]);
  return is_of_filters ? filter_gradient(&conv, operands[0], dy)
                       : sum_over_taps(&conv, tap_gradient, dy, operands[1]);
}
