// cuDNN is not given uneven padding, such as `pad="same"` with a stride. A copy of x holds it instead.
#include "cuda/conv/usual.h"
#include "graph/build.h"
#include "passes/passes.h"

Node *copy_uneven_padding(Graph *graph, const Node *original, Node *const *operands, void *context) {
  (void)context;
  if (!node_is_conv(original))
    return NULL;
  ConvShapes shapes = conv_shapes(original);
  ConvGeometry geometry = original->attr.conv;
  Shape padded = shapes.x;
  bool gives_x = original->op == OP_CONV_GRAD_DATA;
  Node *first = operands[0];
  for (int axis = 2; axis < padded.rank; axis++) {
    int64_t reach = (shapes.filters.dims[axis] - 1) * geometry.dilation[axis - 2] + 1;
    int64_t stride = geometry.stride[axis - 2], pad = geometry.pad[axis - 2];
    if (netc_is_padded_evenly(padded.dims[axis], shapes.y.dims[axis], reach, stride, pad))
      continue;
    padded.dims[axis] = (shapes.y.dims[axis] - 1) * stride + reach;
    geometry.pad[axis - 2] = 0;
    if (shape_count(padded) > 2 * shape_count(shapes.x))
      return NULL;
    first = gives_x ? first : build_stretch(graph, first, axis, -pad, 1, padded.dims[axis]);
  }
  Node *result =
      build_conv(graph, original->op, first, operands[1], geometry, gives_x ? padded : original->shape);
  for (int axis = 2; axis < padded.rank && gives_x; axis++) {
    int64_t copied = original->attr.conv.pad[axis - 2] - geometry.pad[axis - 2];
    if (copied || padded.dims[axis] != shapes.x.dims[axis])
      result = build_stretch(graph, result, axis, copied, 1, shapes.x.dims[axis]);
  }
  return result;
}
