// Resize and Upsample. The source of each cell is worked out in integers, so that ties round as they should.
#include <math.h>

#include "onnx/arithmetic.h"
#include "onnx/operators.h"

// How one axis is resized: by the scale `over / under`, to `count` cells.
typedef struct {
  Number over, under, count;
} Stretch;

// Cell i comes from (step * i + start) / unit.
typedef struct {
  Number step, start, unit;
} Sources;

static Stretch stretch_by_scale(Importer *in, Number size, Number scale) {
  enum { MAX_UNDER = 4096 };
  for (int under = 1; under <= MAX_UNDER && !scale.product && scale.value > 0; under++) {
    Number over = constant(round(scale.value * under));
    if ((float)(over.value / under) == (float)scale.value)
      return (Stretch){over, constant(under),
                       number_quotient(in->arena, number_product(in->arena, size, over), constant(under))};
  }
  refuse(in, "a scale of %g is not supported: it must be a constant fraction whose denominator is at most %d",
         scale.value, MAX_UNDER);
}

static Stretch stretch_to_size(Importer *in, Number size, Number count) {
  Number scale;
  return divide_exactly(in->arena, count, size, &scale) ? (Stretch){scale, constant(1), count}
                                                        : (Stretch){count, size, count};
}

static void read_stretches(Importer *in, const Tensor *x, Stretch *stretches) {
  Numbers scales = listed(in, "scales", in->model->opset < 11 ? 1 : 2), sizes = listed(in, "sizes", 3);
  Numbers axes = listed(in, "axes", NO_INPUT), given = sizes.count ? sizes : scales;
  if (given.count != (axes.at ? axes.count : x->shape.rank) || (sizes.count && scales.count))
    refuse(in, "either `scales` or `sizes` must have a number for each axis");
  for (int axis = 0; axis < x->shape.rank; axis++)
    stretches[axis] = (Stretch){constant(1), constant(1), x->shape.at[axis]};
  for (int at = 0; at < given.count; at++) {
    int axis = axes.at ? as_axis_of(in, integer_of(axes.at[at]), x->shape.rank) : at;
    Number size = x->shape.at[axis];
    if (!(in->batch.product && same_number(size, in->batch) && sizes.count &&
          given.at[at].value == size.value))
      stretches[axis] =
          sizes.count ? stretch_to_size(in, size, given.at[at]) : stretch_by_scale(in, size, given.at[at]);
  }
}

static bool transforms_by(Importer *in, const char *mode) {
  return attribute_is(in, "coordinate_transformation_mode",
                      in->model->opset < 11 ? "asymmetric" : "half_pixel", mode);
}

static bool rounds_by(Importer *in, const char *mode) {
  return attribute_is(in, "nearest_mode", in->model->opset < 11 ? "floor" : "round_prefer_floor", mode);
}

// Two of the modes take a lone cell from the start of the axis.
static Sources sources_of(Importer *in, Number size, Stretch stretch) {
  Arena *arena = in->arena;
  const Number zero = constant(0), one = constant(1), two = constant(2);
  if (transforms_by(in, "asymmetric"))
    return (Sources){stretch.under, zero, stretch.over};
  if (transforms_by(in, "align_corners")) {
    if (!same_number(number_product(arena, size, stretch.over),
                     number_product(arena, stretch.count, stretch.under)))
      refuse(in, "`align_corners` with a scale that may give no whole size is not supported, as runtimes "
                 "disagree on it");
    return (Sources){number_difference(arena, size, one), zero,
                     computed(in, number_difference(arena, stretch.count, one), "maximum", one)};
  }
  Number start = number_difference(arena, stretch.under,
                                   transforms_by(in, "tf_half_pixel_for_nn") ? zero : stretch.over);
  if (transforms_by(in, "pytorch_half_pixel"))
    start = number_product(arena, start, computed(in, stretch.count, ">", one));
  return (Sources){number_product(arena, two, stretch.under), start,
                   number_product(arena, two, stretch.over)};
}

// Moves the sources so that rounding down gives what `nearest_mode` asks for.
static Sources rounded(Importer *in, Sources sources) {
  Arena *arena = in->arena;
  Number two = constant(2), shift = constant(0);
  if (rounds_by(in, "ceil"))
    shift = number_difference(arena, sources.unit, constant(1));
  else if (!rounds_by(in, "floor")) {
    shift = number_difference(arena, sources.unit, constant(rounds_by(in, "round_prefer_floor")));
    sources = (Sources){number_product(arena, two, sources.step), number_product(arena, two, sources.start),
                        number_product(arena, two, sources.unit)};
  }
  sources.start = number_sum(arena, sources.start, shift);
  return sources;
}

static bool is_unchanged(Stretch stretch) {
  return same_number(stretch.over, stretch.under);
}

static Tensor *resize_axis(Importer *in, Tensor *x, int axis, Stretch stretch) {
  Arena *arena = in->arena;
  bool is_nearest = attribute_is(in, "mode", "nearest", "nearest"),
       is_cubic = attribute_is(in, "mode", "", "cubic");
  Sources sources = sources_of(in, x->shape.at[axis], stretch);
  sources = is_nearest ? rounded(in, sources) : sources;
  if (sources.step.value * stretch.count.value + fabs(sources.start.value) > INT32_MAX)
    refuse(in, "the sizes are too large to be resized at this scale");
  const char *arguments = TEXT(in, "axis=%d, count=%s, step=%s, start=%s, unit=%s", axis,
                               number_text(arena, stretch.count), number_text(arena, sources.step),
                               number_text(arena, sources.start), number_text(arena, sources.unit));
  if (is_cubic)
    arguments = with_argument(in, arguments, "a=%s",
                              float_text(arena, float_attribute(in, "cubic_coeff_a", -0.75), true));
  const char *function = is_nearest ? "resize_nearest" : is_cubic ? "resize_cubic" : "resize_linear";
  return call_tensor(in, sizes_with(x->shape, axis, stretch.count), function, x, arguments);
}

// The language's own `upsample` serves whole scales of the spatial axes. Returns NULL where it does not.
static Tensor *try_upsample(Importer *in, Tensor *x, const Stretch *stretches) {
  Sizes shape = x->shape, scales = {.rank = shape.rank - 2};
  bool is_centred = transforms_by(in, "half_pixel") || transforms_by(in, "pytorch_half_pixel");
  bool repeats = attribute_is(in, "mode", "nearest", "nearest") &&
                 (is_centred ? !rounds_by(in, "floor") && !rounds_by(in, "ceil")
                             : transforms_by(in, "asymmetric") && rounds_by(in, "floor"));
  bool blends = attribute_is(in, "mode", "", "linear") && is_centred && shape.rank == 4;
  if (!(repeats || blends) || shape.rank < 3 || shape.rank > 2 + MAX_SPATIAL || !is_unchanged(stretches[0]) ||
      !is_unchanged(stretches[1]))
    return NULL;
  for (int axis = 2; axis < shape.rank; axis++) {
    if (!is_exactly(stretches[axis].under, 1))
      return NULL;
    scales.at[axis - 2] = stretches[axis].over;
    shape.at[axis] = stretches[axis].count;
  }
  return call_tensor(in, shape, "upsample", x,
                     TEXT(in, "%s%s", sizes_text(in->arena, scales), blends ? ", mode=\"bilinear\"" : ""));
}

static Tensor *translate_resize(Importer *in) {
  // Each of these has one supported value, or concerns only one mode.
  static const char *const settled[] = {"antialias",           "exclude_outside",
                                        "extrapolation_value", "keep_aspect_ratio_policy",
                                        "cubic_coeff_a",       "nearest_mode"};
  for (int at = 0; at < COUNT_OF(settled); at++)
    find_attribute(in, settled[at]);
  Tensor *x = input(in, 0);
  Stretch stretches[MAX_SOURCE_RANK] = {0};
  read_stretches(in, x, stretches);
  Tensor *y = try_upsample(in, x, stretches);
  for (int axis = 0; axis < x->shape.rank && !y; axis++) {
    if (in->model->opset < 11 && stretches[axis].over.value < stretches[axis].under.value &&
        attribute_is(in, "mode", "nearest", "nearest"))
      refuse(in, "shrinking by `nearest` is not supported before opset 11, which defines how it rounds");
    x = is_unchanged(stretches[axis]) ? x : resize_axis(in, x, axis, stretches[axis]);
  }
  return y ? y : x;
}

const Operator resize_operators[] = {
    {"Resize", translate_resize, 4,
     .attributes =
         "mode=nearest|linear|cubic axes cubic_coeff_a extrapolation_value antialias=0 exclude_outside=0 "
         "keep_aspect_ratio_policy=stretch nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
         "coordinate_transformation_mode=half_pixel|pytorch_half_pixel|align_corners|asymmetric|tf_half_"
         "pixel_for_nn"},
    {"Upsample", translate_resize, 2, .attributes = "mode=nearest|linear scales"},
    {0},
};
