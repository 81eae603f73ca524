// Convolutions and pools.
#include <inttypes.h>
#include <string.h>

#include "onnx/arithmetic.h"
#include "onnx/layers.h"
#include "onnx/operators.h"
#include "onnx/pieces.h"

// Every member has a number for each axis of x, of which the first two are not used.
typedef struct {
  Tensor *x;
  Sizes kernel, stride, dilation, before, after;
} Windows;

// A list with `sides` numbers for each spatial axis; gives those of one side.
static Sizes spatial_attribute(Importer *in, const char *name, int side, int sides, int least) {
  Sizes sizes = {.rank = input(in, 0)->shape.rank};
  int count = sizes.rank - 2;
  Numbers given = listed(in, name, NO_INPUT);
  if (given.at && given.count != sides * count)
    refuse(in, "attribute `%s` has %d numbers for %d spatial axes", name, given.count, count);
  for (int at = 0; at < count; at++) {
    sizes.at[at + 2] = constant(given.at ? (double)integer_of(given.at[side * count + at]) : least);
    if (sizes.at[at + 2].value < least || sizes.at[at + 2].value > INT32_MAX)
      refuse(in, "attribute `%s` is out of range", name);
  }
  return sizes;
}

static Windows read_windows(Importer *in, const Tensor *filters) {
  Windows windows = {.x = ranked_input(in, 0, 3, 2 + MAX_SPATIAL)};
  windows.kernel = spatial_attribute(in, "kernel_shape", 0, 1, 1);
  if (!filters)
    required_list(in, "kernel_shape", NO_INPUT);
  for (int axis = 2; filters && axis < filters->shape.rank; axis++) {
    if (find_attribute(in, "kernel_shape"))
      require_same_size(in, windows.kernel.at[axis], filters->shape.at[axis],
                        "`kernel_shape` and the filters");
    windows.kernel.at[axis] = filters->shape.at[axis];
  }
  windows.stride = spatial_attribute(in, "strides", 0, 1, 1);
  windows.dilation = spatial_attribute(in, "dilations", 0, 1, 1);
  windows.before = spatial_attribute(in, "pads", 0, 2, 0);
  windows.after = spatial_attribute(in, "pads", 1, 2, 0);
  Sizes none = {.rank = windows.before.rank};
  if (!attribute_is(in, "auto_pad", "NOTSET", "NOTSET") &&
      !(same_sizes(windows.before, none) && same_sizes(windows.after, none)))
    refuse(in, "attributes `pads` and `auto_pad` are both given");
  return windows;
}

static Number reach_along(const Windows *windows, int axis) {
  return constant((windows->kernel.at[axis].value - 1) * windows->dilation.at[axis].value + 1);
}

static Number plus(Importer *in, Number a, double b) {
  return number_sum(in->arena, a, constant(b));
}

static Number divided_up(Importer *in, Number a, Number b) {
  return number_quotient(in->arena, plus(in, a, b.value - 1), b);
}

// By how much `count` windows run past the end of the axis, where nothing comes before it.
static Number overhang(Importer *in, const Windows *windows, int axis, Number count) {
  Number covered = plus(in, number_product(in->arena, count, windows->stride.at[axis]),
                        reach_along(windows, axis).value - windows->stride.at[axis].value);
  return is_exactly(windows->stride.at[axis], 1) && same_number(count, windows->x->shape.at[axis])
             ? plus(in, reach_along(windows, axis), -1)
             : number_difference(in->arena, covered, windows->x->shape.at[axis]);
}

static bool pads_to_same(Importer *in) {
  return attribute_is(in, "auto_pad", "", "SAME_UPPER") || attribute_is(in, "auto_pad", "", "SAME_LOWER");
}

static void share_padding(Importer *in, Windows *windows, int axis, Number total) {
  Number half = number_quotient(in->arena, total, constant(2)),
         rest = number_difference(in->arena, total, half);
  bool more_after = attribute_is(in, "auto_pad", "", "SAME_UPPER");
  windows->before.at[axis] = more_after ? half : rest;
  windows->after.at[axis] = more_after ? rest : half;
}

// Settles `auto_pad`, and gives the shape of the result.
static Sizes count_windows(Importer *in, Windows *windows, bool rounds_up) {
  Sizes shape = windows->x->shape;
  for (int axis = 2; axis < shape.rank; axis++) {
    Number size = shape.at[axis], stride = windows->stride.at[axis];
    if (pads_to_same(in)) {
      shape.at[axis] = divided_up(in, size, stride);
      share_padding(in, windows, axis,
                    computed(in, overhang(in, windows, axis, shape.at[axis]), "maximum", constant(0)));
      continue;
    }
    double before = windows->before.at[axis].value;
    double margin = before + windows->after.at[axis].value - reach_along(windows, axis).value + stride.value;
    shape.at[axis] =
        number_quotient(in->arena, plus(in, size, margin + (rounds_up ? stride.value - 1 : 0)), stride);
    if (rounds_up && margin > before) // no window starts in the padding at the end
      shape.at[axis] = divided_up(in, plus(in, size, before), stride);
  }
  return shape;
}

// Adds `name=...`, unless every spatial axis has the usual number.
static const char *with_spatial(Importer *in, const char *arguments, const char *name, Sizes sizes,
                                double usual) {
  bool is_even = true;
  for (int axis = 3; axis < sizes.rank; axis++)
    is_even &= same_number(sizes.at[axis], sizes.at[2]);
  if (is_even && is_exactly(sizes.at[2], usual))
    return arguments;
  return with_argument(in, arguments, "%s=%s", name,
                       is_even ? number_text(in->arena, sizes.at[2])
                               : sizes_text(in->arena, sizes_without(sizes, ALL_AXES(2))));
}

static const char *conv_arguments(Importer *in, const Windows *windows, Number filters, int64_t groups) {
  const char *arguments = with_spatial(in, number_text(in->arena, filters), "kernel", windows->kernel, 0);
  arguments = with_spatial(in, arguments, "stride", windows->stride, 1);
  arguments = with_spatial(in, arguments, "dilation", windows->dilation, 1);
  return groups == 1 ? arguments : with_argument(in, arguments, "groups=%" PRId64, groups);
}

static Tensor *filters_input(Importer *in) {
  int rank = input(in, 0)->shape.rank;
  Tensor *filters = ranked_input(in, 1, rank, rank);
  if (!are_constant(filters->shape))
    refuse(in, "filters of a symbolic size are not supported");
  return filters;
}

static Tensor *conv_layer(Importer *in, const Layer *layer) {
  Tensor *y = weighted_layer(in, layer, input(in, 1), optional_input(in, 2), true);
  return with_own_sizes(in, y, layer->x->shape);
}

static Tensor *translate_conv(Importer *in) {
  Tensor *filters = filters_input(in);
  Windows windows = read_windows(in, filters);
  Layer layer = {.function = "conv", .x = windows.x};
  layer.shape = sizes_with(count_windows(in, &windows, false), 1, filters->shape.at[0]);
  layer.arguments = conv_arguments(in, &windows, filters->shape.at[0], int_attribute(in, "group", 1));
  if (attribute_is(in, "auto_pad", "", "SAME_UPPER"))
    layer.arguments = with_argument(in, layer.arguments, "pad=\"same\"");
  else if (same_sizes(windows.before, windows.after))
    layer.arguments = with_spatial(in, layer.arguments, "pad", windows.before, 0);
  else
    layer.x = padded(in, layer.x, windows.before.at, windows.after.at, NULL);
  return conv_layer(in, &layer);
}

static Tensor *translate_conv_transpose(Importer *in) {
  Arena *arena = in->arena;
  Tensor *filters = filters_input(in);
  Windows windows = read_windows(in, filters);
  int64_t groups = int_attribute(in, "group", 1);
  Sizes extra = spatial_attribute(in, "output_padding", 0, 1, 0),
        wanted = spatial_attribute(in, "output_shape", 0, 1, 1);
  Sizes shape = sizes_with(windows.x->shape, 1, constant(filters->shape.at[1].value * (double)groups)),
        pad = {.rank = shape.rank};
  for (int axis = 2; axis < shape.rank; axis++) {
    Number *before = &windows.before.at[axis], *after = &windows.after.at[axis],
           stride = windows.stride.at[axis];
    Number spread = number_product(arena, shape.at[axis], stride);
    double surplus = reach_along(&windows, axis).value - stride.value + extra.at[axis].value;
    if (find_attribute(in, "output_shape") || pads_to_same(in)) {
      Number total = find_attribute(in, "output_shape")
                         ? number_difference(arena, plus(in, spread, surplus), wanted.at[axis])
                         : constant(surplus);
      int64_t cut = fixed_integer(in, total, "output_shape");
      if (cut < 0 && !find_attribute(in, "output_shape"))
        refuse(in, "`auto_pad` with a stride beyond the kernel is not supported, as runtimes disagree on it");
      share_padding(in, &windows, axis, constant((double)max64(cut, 0)));
      extra.at[axis].value += (double)max64(-cut, 0);
      surplus += (double)max64(-cut, 0);
    }
    // The layer cuts as much from both ends, and a negative `pad` the rest.
    pad.at[axis] = before->value < after->value ? *before : *after;
    shape.at[axis] = plus(in, spread, surplus - 2 * pad.at[axis].value);
    *before = constant(pad.at[axis].value - before->value);
    *after = constant(pad.at[axis].value - after->value);
  }
  const char *arguments = with_spatial(in, conv_arguments(in, &windows, shape.at[1], groups), "pad", pad, 0);
  Layer layer = {"conv_transpose", with_spatial(in, arguments, "output_pad", extra, 0), NULL, .x = windows.x,
                 .shape = shape};
  return padded(in, conv_layer(in, &layer), windows.before.at, windows.after.at, NULL);
}

static Tensor *pool(Importer *in, const Windows *windows, Tensor *x, Sizes shape, const char *more) {
  const char *arguments = with_spatial(in, NULL, "kernel", windows->kernel, 0);
  if (!same_sizes(windows->stride, windows->kernel))
    arguments = with_spatial(in, arguments, "stride", windows->stride, 0);
  arguments = with_spatial(in, arguments, "dilation", windows->dilation, 1);
  shape = sizes_with(sizes_with(shape, 0, x->shape.at[0]), 1, x->shape.at[1]);
  return with_own_sizes(in,
                        call_tensor(in, shape, in->row->function, x,
                                    more ? with_argument(in, arguments, "%s", more) : arguments),
                        x->shape);
}

// Whether the language's own padding of a pool does what the node asks.
static bool pads_as_usual(const Windows *windows, bool may_pad) {
  bool is_usual = same_sizes(windows->before, windows->after) && are_constant(windows->before);
  for (int axis = 2; axis < windows->before.rank; axis++)
    is_usual &= 2 * windows->before.at[axis].value <= (may_pad ? windows->kernel.at[axis].value : 0);
  return is_usual;
}

// An average of the cells that count is the average over whole windows, divided by the share that count.
static Tensor *share_counted(Importer *in, const Windows *windows, Sizes shape, Sizes end,
                             bool counts_padding) {
  Sizes plane = sizes_with(sizes_with(windows->x->shape, 0, constant(1)), 1, constant(1)), none = {0},
        beyond = end;
  Tensor *counted = padded(in, filled_tensor(in, windows->x->type, plane, constant(1)), windows->before.at,
                           windows->after.at, counts_padding ? "value=1" : NULL);
  for (int axis = 2; axis < end.rank; axis++)
    beyond.at[axis] = number_difference(in->arena, end.at[axis], windows->after.at[axis]);
  return pool(in, windows, padded(in, counted, none.at, beyond.at, NULL), shape, NULL);
}

static Tensor *translate_pool(Importer *in) {
  Windows windows = read_windows(in, NULL);
  bool is_max = strcmp(in->row->function, "maxpool") == 0;
  bool rounds_up = int_attribute(in, "ceil_mode", 0) && attribute_is(in, "auto_pad", "NOTSET", "NOTSET");
  bool counts_padding = int_attribute(in, "count_include_pad", 0);
  find_attribute(in, "storage_order"); // it concerns only the indices, which are refused
  Sizes shape = count_windows(in, &windows, rounds_up), end = windows.after;
  if (pads_as_usual(&windows, is_max || counts_padding)) {
    const char *more = with_spatial(in, NULL, "pad", windows.before, 0);
    return pool(in, &windows, windows.x, shape, rounds_up ? with_argument(in, more, "ceil=true") : more);
  }
  for (int axis = 2; axis < shape.rank && rounds_up; axis++)
    end.at[axis] =
        number_difference(in->arena, overhang(in, &windows, axis, shape.at[axis]), windows.before.at[axis]);
  Tensor *y =
      pool(in, &windows, padded(in, windows.x, windows.before.at, end.at, is_max ? "value=-inf" : NULL),
           shape, NULL);
  if (is_max || (counts_padding && !rounds_up))
    return y;
  return combined(in, y, "/", share_counted(in, &windows, shape, end, counts_padding));
}

#define WINDOWS "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides "

const Operator window_operators[] = {
    {"Conv", translate_conv, 3, .attributes = WINDOWS "group"},
    {"ConvTranspose", translate_conv_transpose, 3, .attributes = WINDOWS "group output_padding output_shape"},
    {"MaxPool", translate_pool, 1, WINDOWS "ceil_mode storage_order", .function = "maxpool"},
    {"AveragePool", translate_pool, 1, WINDOWS "ceil_mode count_include_pad", .function = "avgpool"},
    {0},
};
