// Reductions, ArgMax and softmax.
#include <string.h>

#include "onnx/arithmetic.h"
#include "onnx/operators.h"
#include "onnx/pieces.h"
#include "onnx/views.h"

static Tensor *translate_reduction(Importer *in) {
  Tensor *x = input(in, 0);
  int rank = x->shape.rank;
  Axes axes = as_axes_of(in, listed(in, "axes", 1), rank);
  bool keeps_axes = int_attribute(in, "keepdims", 1), may_skip = int_attribute(in, "noop_with_empty_axes", 0);
  if (!axes && may_skip) // which still takes the square, the logarithm and so on
    return reduced(in, unsqueezed(in, x, rank), in->row->function, AXIS(rank), false);
  Tensor *result = reduced(in, x, in->row->function, axes ? axes : ALL_AXES(rank), keeps_axes);
  if (strcmp(in->row->function, "mean") == 0 && keeps_axes && rank > 0 && axes == AXIS(rank - 1))
    result->op = "MeanOfLast";
  return result;
}

static Tensor *translate_total(Importer *in) {
  return wrapped_to_type(in, translate_reduction(in));
}

// Exporters multiply a shape's sizes with it.
static Tensor *translate_product(Importer *in) {
  Tensor *x = input(in, 0), *result = translate_total(in);
  const Number *factors = foldable(in, x);
  if (!factors || element_count(result) != 1)
    return result;
  Number product = constant(1);
  for (int64_t at = 0; at < element_count(x); at++)
    product = number_product(in->arena, product, factors[at]);
  return known_tensor(in, x->type, result->shape, &product);
}

static Tensor *translate_global_pool(Importer *in) {
  Tensor *x = ranked_input(in, 0, 3, MAX_SOURCE_RANK);
  Axes spatial = ALL_AXES(x->shape.rank) & ~ALL_AXES(2);
  Sizes shape = reduced(in, x, in->row->function, spatial, true)->shape;
  return reshaped(in, reduced(in, x, in->row->function, spatial, false), shape);
}

static Tensor *translate_arg(Importer *in) {
  Tensor *x = input(in, 0);
  int axis = as_axis_of(in, int_attribute(in, "axis", 0), x->shape.rank);
  bool takes_last = int_attribute(in, "select_last_index", 0);
  Tensor *place = call_tensor(in, sizes_without(x->shape, AXIS(axis)), in->row->function,
                              takes_last ? flipped(in, x, axis) : x, TEXT(in, "axis=%d", axis));
  place->type = DATA(INT64);
  if (takes_last)
    place =
        combined(in, scalar_tensor(in, place->type, number_sum(in->arena, x->shape.at[axis], constant(-1))),
                 "-", place);
  return int_attribute(in, "keepdims", 1) ? unsqueezed(in, place, axis) : place;
}

// Before opset 13 it works on all the axes from `axis` on together.
static Tensor *translate_softmax(Importer *in) {
  Tensor *x = input(in, 0), *flat = x;
  bool is_old = in->model->opset < 13;
  int rank = x->shape.rank, axis = as_axis_of(in, int_attribute(in, "axis", is_old ? 1 : -1), rank);
  if (is_old) {
    Sizes shape = sizes_with(x->shape, axis, sizes_product(in->arena, x->shape, axis, rank));
    flat = reshaped(in, x, sizes_without(shape, ~ALL_AXES(axis + 1)));
  }
  Tensor *result = reshaped(
      in, call_tensor(in, flat->shape, in->row->function, flat, TEXT(in, "axis=%d", axis)), x->shape);
  if (strcmp(in->row->function, "softmax") == 0 && axis == rank - 1)
    result->op = "SoftmaxOfLast";
  return result;
}

#define REDUCTION(name, translate, spelling, ints)                                                           \
  { name, translate, 2, "axes keepdims noop_with_empty_axes", ints, .function = spelling }

const Operator reduction_operators[] = {
    REDUCTION("ReduceSum", translate_total, "sum", true),
    REDUCTION("ReduceProd", translate_product, "prod", true),
    REDUCTION("ReduceMean", translate_reduction, "mean", false),
    REDUCTION("ReduceMax", translate_reduction, "max", true),
    REDUCTION("ReduceMin", translate_reduction, "min", true),
    REDUCTION("ReduceL1", translate_total, "l1_norm", true),
    REDUCTION("ReduceL2", translate_reduction, "l2_norm", false),
    REDUCTION("ReduceSumSquare", translate_total, "sum_of_squares", true),
    REDUCTION("ReduceLogSum", translate_reduction, "log_sum", false),
    REDUCTION("ReduceLogSumExp", translate_reduction, "log_sum_exp", false),
    {"GlobalAveragePool", translate_global_pool, 1, .function = "mean"},
    {"GlobalMaxPool", translate_global_pool, 1, .function = "max"},
    {"ArgMax", translate_arg, 1, "axis keepdims select_last_index", true, .function = "argmax"},
    {"ArgMin", translate_arg, 1, "axis keepdims select_last_index", true, .function = "argmin"},
    {"Softmax", translate_softmax, 1, "axis", .function = "softmax"},
    {"LogSoftmax", translate_softmax, 1, "axis", .function = "log_softmax"},
    {"Hardmax", translate_softmax, 1, "axis", .function = "hardmax"},
    {0},
};
