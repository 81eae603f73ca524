// Convolutions: plain, transposed, and with each row's own filters.
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "front/batch.h"
#include "front/builtins.h"
#include "front/weights.h"
#include "graph/build.h"

static void read_spacing(const Call *call, const char *name, const Node *x, int64_t least, int64_t *spacing) {
  PerAxis given = per_axis_argument(call, name, x, least);
  for (int axis = 0; axis < MAX_SPATIAL; axis++) {
    if (given.at[axis] > MAX_SPACING)
      fail_argument(call, name, "at most %d", MAX_SPACING);
    spacing[axis] = given.at[axis];
  }
}

static ConvGeometry read_steps(const Call *call, const Node *x, int64_t groups) {
  ConvGeometry geometry = {.groups = groups};
  read_spacing(call, "stride", x, 1, geometry.stride);
  read_spacing(call, "dilation", x, 1, geometry.dilation);
  return geometry;
}

static int64_t groups_argument(const Call *call, Node *x, int64_t filters) {
  int64_t groups = size_argument(call, "groups");
  if (x->shape.dims[1] % groups != 0 || filters % groups != 0)
    fail_call(call,
              "%" PRId64 " groups must divide both the %" PRId64 " channels of %s and the %" PRId64
              " filters",
              groups, x->shape.dims[1], describe_tensor(call, x), filters);
  return groups;
}

static Shape filters_shape(const Call *call, const Node *x, int64_t first, int64_t second) {
  PerAxis kernel = per_axis_argument(call, "kernel", x, 1);
  Shape shape = SHAPE(first, second);
  for (int axis = 2; axis < x->shape.rank; axis++)
    shape = shape_insert(shape, axis, kernel.at[axis - 2]);
  return checked_shape(call->tracer, call->span, shape);
}

// How many cells of a spatial axis the kernel spans.
static int64_t reach_of(Shape filters, const ConvGeometry *geometry, int axis) {
  return (filters.dims[axis + 2] - 1) * geometry->dilation[axis] + 1;
}

static Node *convolve(const Call *call, Node *x, Node *filters, int64_t channels, ConvGeometry geometry) {
  bool is_same = argument(call, "pad").kind == VALUE_STRING;
  if (is_same && strcmp(argument(call, "pad").string, "same") != 0)
    fail_argument(call, "pad", "\"same\" or a number of cells, which is 0 for no padding");
  if (!is_same)
    read_spacing(call, "pad", x, 0, geometry.pad);
  Shape shape = shape_with(x->shape, 1, channels);
  for (int axis = 0; axis < shape.rank - 2; axis++) {
    int64_t size = x->shape.dims[axis + 2], stride = geometry.stride[axis];
    int64_t reach = reach_of(filters->shape, &geometry, axis), padding = 2 * geometry.pad[axis];
    assert(stride > 0);
    if (is_same)
      padding = max64((ceil_div(size, stride) - 1) * stride + reach - size, 0);
    if (reach > size + padding)
      fail_call(call, "the kernel spans %" PRId64 " cells, but axis %d of %s has only %" PRId64 "%s", reach,
                axis + 2, describe_tensor(call, x), size + padding, padding ? " with its padding" : "");
    geometry.pad[axis] = padding / 2;
    shape.dims[axis + 2] = (size + padding - reach) / stride + 1;
  }
  return build_conv(call->graph, OP_CONV, x, filters, geometry,
                    checked_shape(call->tracer, call->span, shape));
}

static Start start_of(Shape filters) {
  return start_by_fan(shape_count(filters) / filters.dims[0]);
}

static Value run_conv(const Call *call) {
  Node *x = image_argument(call, "x");
  int64_t filters = size_argument(call, "filters"), groups = groups_argument(call, x, filters);
  Shape shape = filters_shape(call, x, filters, x->shape.dims[1] / groups);
  Node *y =
      convolve(call, x, main_weight(call, shape, start_of(shape)), filters, read_steps(call, x, groups));
  return tensor_value(add_bias(call, y, 1, start_of(shape)));
}

static Shape transposed_shape(const Call *call, Node *x, Shape filters, const ConvGeometry *geometry) {
  PerAxis extra = per_axis_argument(call, "output_pad", x, 0);
  Shape shape = shape_with(x->shape, 1, filters.dims[1] * geometry->groups);
  for (int axis = 0; axis < shape.rank - 2; axis++) {
    if (extra.at[axis] >= max64(geometry->stride[axis], geometry->dilation[axis]))
      fail_argument(call, "output_pad", "less than the stride or the dilation");
    int64_t *size = &shape.dims[axis + 2];
    *size = (*size - 1) * geometry->stride[axis] + reach_of(filters, geometry, axis) + extra.at[axis] -
            2 * geometry->pad[axis];
    if (*size < 1)
      fail_call(call, "`pad` is cut from the result, and leaves nothing of axis %d for %s", axis + 2,
                describe_tensor(call, x));
  }
  return checked_shape(call->tracer, call->span, shape);
}

static Value run_conv_transpose(const Call *call) {
  Node *x = image_argument(call, "x");
  int64_t filters = size_argument(call, "filters"), groups = groups_argument(call, x, filters);
  Shape shape = filters_shape(call, x, x->shape.dims[1], filters / groups);
  ConvGeometry geometry = read_steps(call, x, groups);
  read_spacing(call, "pad", x, 0, geometry.pad);
  Node *weight = main_weight(call, shape, start_of(shape));
  Node *y = build_conv(call->graph, OP_CONV_GRAD_DATA, x, weight, geometry,
                       transposed_shape(call, x, shape, &geometry));
  return tensor_value(add_bias(call, y, 1, start_of(shape)));
}

static Value run_dynamic_conv(const Call *call) {
  Node *x = ranked_argument(call, "x", 4, 4, "[N, C, H, W]"), *filters = float_argument(call, "filters");
  const int64_t *dims = filters->shape.dims;
  if (filters->shape.rank != 5 || dims[0] != x->shape.dims[0] || dims[2] != x->shape.dims[1])
    fail_argument(call, "filters", "of shape [%" PRId64 ", F, %" PRId64 ", kh, kw] to fit %s",
                  x->shape.dims[0], x->shape.dims[1], describe_tensor(call, x));
  require_fixed_axes(call->tracer, call->span, x, ~ALL_AXES(2));
  require_fixed_axes(call->tracer, call->span, filters, ~ALL_AXES(3));
  ConvGeometry geometry = read_steps(call, x, 1);
  geometry.per_row = 1;
  Node *stacked = build_reshape(call->graph, filters, SHAPE(dims[0] * dims[1], dims[2], dims[3], dims[4]));
  return tensor_value(convolve(call, x, stacked, dims[1], geometry));
}

const Builtin convolution_builtins[] = {
    {"conv(x, filters, kernel, stride=1, pad=0, dilation=1, groups=1, bias=true, weight=none)", run_conv,
     .is_layer = true},
    {"conv_transpose(x, filters, kernel, stride=1, pad=0, output_pad=0, dilation=1, groups=1, bias=true, "
     "weight=none)",
     run_conv_transpose, .is_layer = true},
    {"dynamic_conv(x, filters, stride=1, pad=0, dilation=1)", .run = run_dynamic_conv},
    {0},
};
