// Tensor cores read 16 bytes at a time, so the innermost axis of each tensor is padded with zeros to a
// multiple of that. A first layer with very few channels is widened by folding instead.
#include "graph/build.h"
#include "passes/passes.h"

enum {
  MIN_MULTIPLICATIONS = 1 << 16, // below this, a copy costs more than it saves
  MAX_THIN_CHANNELS = 4,
  MAX_FOLD = 8,
  ENOUGH_FILTERS = 64
};

static Node *pad_to(Graph *graph, Node *x, int axis, int64_t size) {
  return build_pad(graph, x, axis, 0, 1, size, 0);
}

static Node *pad_as(Graph *graph, Node *x, Shape shape) {
  for (int axis = 0; axis < shape.rank; axis++)
    x = pad_to(graph, x, axis, shape.dims[axis]);
  return x;
}

static Node *crop_as(Graph *graph, Node *x, Shape shape) {
  for (int axis = 0; axis < shape.rank; axis++)
    x = build_crop(graph, x, axis, shape.dims[axis]);
  return x;
}

static bool is_transposed(const Node *matrix) {
  int last = matrix->shape.rank - 1;
  return matrix->op == OP_TRANSPOSE && matrix->attr.order[last] != last;
}

static Node *fit_matmul(Graph *graph, const Node *original, Node *a, Node *b, int64_t multiple) {
  int rows = a->shape.rank - 2, columns = rows + 1;
  int64_t m = a->shape.dims[rows], k = a->shape.dims[columns], n = b->shape.dims[columns];
  if (node_count(original) * k < MIN_MULTIPLICATIONS)
    return NULL;
  m = is_transposed(a) ? round_up(m, multiple) : m;
  k = !is_transposed(a) || is_transposed(b) ? round_up(k, multiple) : k;
  a = pad_to(graph, pad_to(graph, a, rows, m), columns, k);
  b = pad_to(graph, pad_to(graph, b, rows, k), columns, round_up(n, multiple));
  return crop_as(graph, build_matmul(graph, a, b), original->shape);
}

// Pads or crops filters as `resize` does, with each row's own set apart.
static Node *resize_filters(Graph *graph, Node *(*resize)(Graph *, Node *, Shape), Node *filters, Shape shape,
                            int64_t sets) {
  if (sets == 1)
    return resize(graph, filters, shape);
  Shape from = shape_insert(shape_with(filters->shape, 0, filters->shape.dims[0] / sets), 0, sets);
  Shape to = shape_insert(shape_with(shape, 0, shape.dims[0] / sets), 0, sets);
  return build_reshape(graph, resize(graph, build_reshape(graph, filters, from), to), shape);
}

static Node *pad_conv(Graph *graph, const Node *original, Node *const *operands, int64_t multiple) {
  ConvShapes padded = conv_shapes(original);
  int64_t sets = original->attr.conv.per_row ? padded.x.dims[0] : 1;
  padded.x.dims[1] = padded.filters.dims[1] = round_up(padded.x.dims[1], multiple);
  padded.y.dims[1] = round_up(padded.y.dims[1], multiple);
  padded.filters.dims[0] = sets * padded.y.dims[1];
  Op op = original->op;
  Node *a = pad_as(graph, operands[0], op == OP_CONV_GRAD_DATA ? padded.y : padded.x);
  if (op == OP_CONV_GRAD_FILTER) {
    Node *dw =
        build_conv(graph, op, a, pad_as(graph, operands[1], padded.y), original->attr.conv, padded.filters);
    return resize_filters(graph, crop_as, dw, original->shape, sets);
  }
  Node *filters = resize_filters(graph, pad_as, operands[1], padded.filters, sets);
  return crop_as(graph,
                 build_conv(graph, op, a, filters, original->attr.conv, op == OP_CONV ? padded.y : padded.x),
                 original->shape);
}

// Neighbours along the last axis become channels. In channels-last memory, no element of y moves.
typedef struct {
  Graph *graph;
  ConvShapes shapes;
  int last;
  int64_t outputs, inputs; // how many neighbours of y and of x are folded into one
  int64_t channels;        // of x, once padded
  int64_t kernel;          // along the last axis, once folded
  int64_t stride, pad, dilation;
} Fold;

// Moves `factor` from the last axis into the channels, or back where it is negative.
static Node *fold_last_axis(Graph *graph, Node *x, int64_t factor) {
  int last = x->shape.rank - 1;
  Node *pixels = build_move_axis(graph, x, 1, last);
  Shape shape = pixels->shape;
  int from = factor > 0 ? last - 1 : last, to = factor > 0 ? last : last - 1;
  factor = max64(factor, -factor);
  shape.dims[from] /= factor;
  shape.dims[to] *= factor;
  return build_move_axis(graph, build_reshape(graph, pixels, shape), last, 1);
}

static Node *fold_input(const Fold *fold, Node *x) {
  int64_t width = (fold->shapes.y.dims[fold->last] / fold->outputs + fold->kernel - 1) * fold->inputs;
  x = build_stretch(fold->graph, x, fold->last, -fold->pad, 1, width);
  return fold_last_axis(fold->graph, pad_to(fold->graph, x, 1, fold->channels), fold->inputs);
}

// Each folded output has its own copy of the filters, moved along by a stride.
static Node *fold_filters(const Fold *fold, Node *filters) {
  Node *copies[MAX_FOLD];
  filters = pad_to(fold->graph, filters, 1, fold->channels);
  for (int at = 0; at < fold->outputs; at++)
    copies[at] = build_pad(fold->graph, filters, fold->last, at * fold->stride, fold->dilation,
                           fold->kernel * fold->inputs, 0);
  return fold_last_axis(fold->graph, build_concat(fold->graph, (int)fold->outputs, copies, 0), fold->inputs);
}

static Node *unfold_filter_gradient(const Fold *fold, Node *folded) {
  Shape filters = fold->shapes.filters;
  Node *copies = fold_last_axis(fold->graph, folded, -fold->inputs), *sum = NULL;
  for (int at = 0; at < fold->outputs; at++) {
    Node *copy = build_slice(fold->graph, copies, 0, at * filters.dims[0], 1, filters.dims[0]);
    copy = build_slice(fold->graph, copy, fold->last, at * fold->stride, fold->dilation,
                       filters.dims[fold->last]);
    copy = crop_as(fold->graph, copy, filters);
    sum = sum ? build_add(fold->graph, sum, copy) : copy;
  }
  return sum;
}

static Node *fold_conv(Graph *graph, const Node *original, Node *const *operands, int64_t multiple) {
  ConvGeometry geometry = original->attr.conv;
  Fold fold = {.graph = graph, .shapes = conv_shapes(original), .last = original->shape.rank - 1};
  int64_t width = fold.shapes.y.dims[fold.last], filters = fold.shapes.y.dims[1];
  int64_t stride = geometry.stride[fold.last - 2], channels = fold.shapes.x.dims[1];
  // Each output that is folded in multiplies by more zeros, so there are just enough to fill a vector and a
  // tile.
  fold.outputs = 1;
  while (fold.outputs < MAX_FOLD && width % (2 * fold.outputs) == 0 &&
         (fold.outputs * stride * (channels + (channels == 3)) < multiple ||
          fold.outputs * filters < ENOUGH_FILTERS))
    fold.outputs *= 2;
  if (fold.outputs * stride == 1 || fold.outputs * filters % multiple)
    return NULL;
  fold.stride = stride;
  fold.pad = geometry.pad[fold.last - 2];
  fold.dilation = geometry.dilation[fold.last - 2];
  fold.inputs = fold.outputs * fold.stride;
  fold.channels = channels;
  while (fold.channels * fold.inputs % multiple || fold.channels == 3)
    fold.channels++;
  int64_t reach =
      (fold.outputs - 1) * fold.stride + (fold.shapes.filters.dims[fold.last] - 1) * fold.dilation;
  fold.kernel = reach / fold.inputs + 1;
  geometry.stride[fold.last - 2] = geometry.dilation[fold.last - 2] = 1;
  geometry.pad[fold.last - 2] = 0;

  Node *x = fold_input(&fold, operands[0]);
  if (original->op == OP_CONV) {
    Shape y =
        shape_with(shape_with(fold.shapes.y, 1, fold.outputs * filters), fold.last, width / fold.outputs);
    return fold_last_axis(graph, build_conv(graph, OP_CONV, x, fold_filters(&fold, operands[1]), geometry, y),
                          -fold.outputs);
  }
  Node *dy = fold_last_axis(graph, operands[1], fold.outputs);
  Shape folded = shape_with(fold.shapes.filters, fold.last, fold.kernel);
  folded.dims[0] = dy->shape.dims[1];
  folded.dims[1] = x->shape.dims[1];
  return unfold_filter_gradient(&fold, build_conv(graph, OP_CONV_GRAD_FILTER, x, dy, geometry, folded));
}

// Along an axis where the filters have one tap, a stride only spreads the gradient out, which a view can do.
static Node *spread_gradient(Graph *graph, const Node *original, Node *const *operands, int64_t multiple) {
  Node dense = *original;
  for (int axis = 2; axis < dense.shape.rank; axis++)
    if (operands[1]->shape.dims[axis] == 1 && dense.attr.conv.pad[axis - 2] == 0 &&
        (operands[0]->shape.dims[axis] - 1) * dense.attr.conv.stride[axis - 2] < dense.shape.dims[axis]) {
      dense.shape.dims[axis] = operands[0]->shape.dims[axis];
      dense.attr.conv.stride[axis - 2] = 1;
    }
  Node *dx = pad_conv(graph, &dense, operands, multiple);
  for (int axis = 2; axis < dense.shape.rank; axis++)
    dx =
        build_pad(graph, dx, axis, 0, original->attr.conv.stride[axis - 2] / dense.attr.conv.stride[axis - 2],
                  original->shape.dims[axis], 0);
  return dx;
}

static Node *fit_conv(Graph *graph, const Node *original, Node *const *operands, int64_t multiple) {
  ConvShapes shapes = conv_shapes(original);
  int64_t multiplications = shape_count(shapes.y) * (shape_count(shapes.filters) / shapes.filters.dims[0]);
  if (original->attr.conv.groups > 1 || multiplications < MIN_MULTIPLICATIONS)
    return NULL;
  if (original->op == OP_CONV_GRAD_DATA)
    return spread_gradient(graph, original, operands, multiple);
  bool thin = shapes.x.dims[1] <= MAX_THIN_CHANNELS && !original->attr.conv.per_row;
  Node *folded = thin ? fold_conv(graph, original, operands, multiple) : NULL;
  return folded ? folded : pad_conv(graph, original, operands, multiple);
}

Node *fit_tensor_cores(Graph *graph, const Node *original, Node *const *operands, void *context) {
  const Target *target = context;
  int64_t multiple = target->precision == PRECISION_F64 ? 0 : target->precision == PRECISION_TF32 ? 4 : 8;
  if (multiple && original->op == OP_MATMUL)
    return fit_matmul(graph, original, operands[0], operands[1], multiple);
  return multiple && node_is_conv(original) ? fit_conv(graph, original, operands, multiple) : NULL;
}
