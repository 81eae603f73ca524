// Normalisation. With stored weights each is a layer of the language, and otherwise it is spelled out.

#include <math.h>

#include "onnx/arithmetic.h"
#include "onnx/layers.h"
#include "onnx/operators.h"
#include "onnx/views.h"

static double epsilon(Importer *in) {
  return float_attribute(in, "epsilon", 1e-5F);
}

static Tensor *channel_input(Importer *in, int position) {
  Tensor *vector = ranked_input(in, position, 1, 1);
  require_same_size(in, vector->shape.at[0], input(in, 0)->shape.at[1], "the channels and their weights");
  return vector;
}

static Tensor *along_channels(Importer *in, Tensor *vector) {
  while (vector->shape.rank < input(in, 0)->shape.rank - 1)
    vector = unsqueezed(in, vector, 1);
  return vector;
}

static Tensor *normalized(Importer *in, Tensor *x, const char *function, Axes axes) {
  return call_tensor(in, x->shape, function, x,
                     TEXT(in, "%s, eps=%s", axes_text(in, axes), float_text(in->arena, epsilon(in), true)));
}

static Tensor *translate_batch_norm(Importer *in) {
  Tensor *x = ranked_input(in, 0, 2, MAX_SOURCE_RANK);
  find_attribute(in, "spatial"); // these have one supported value
  find_attribute(in, "training_mode");
  if (!int_attribute(in, "is_test", in->model->opset >= 7))
    refuse(in, "`is_test` is off: export the model in evaluation mode");
  // ONNX's momentum is the share that is kept.
  double momentum = round((1 - float_attribute(in, "momentum", 0.9)) * 1e6) / 1e6;
  Layer layer = {"batchnorm", with_eps(in, NULL, epsilon(in)), NULL, .x = x, .shape = x->shape};
  if (momentum != 0.1)
    layer.arguments =
        with_argument(in, layer.arguments, "momentum=%s", float_text(in->arena, momentum, false));
  Tensor *scale = channel_input(in, 1), *bias = channel_input(in, 2), *mean = channel_input(in, 3),
         *variance = channel_input(in, 4);
  LayerWeight weights[] = {
      {"weight", scale}, {"bias", bias}, {"running_mean", mean}, {"running_var", variance}};
  Tensor *y = owning_layer(in, &layer, weights, COUNT_OF(weights));
  if (y)
    return y;
  Tensor *spread = combined(in, variance, "+", scalar_tensor(in, variance->type, constant(epsilon(in))));
  Tensor *gain = combined(in, scale, "*", mapped(in, spread, spread->type, "rsqrt", NULL));
  Tensor *centred = combined(in, x, "-", along_channels(in, mean));
  return combined(in, combined(in, centred, "*", along_channels(in, gain)), "+", along_channels(in, bias));
}

static Tensor *group_norm(Importer *in, Number groups) {
  Tensor *x = input(in, 0), *scale = channel_input(in, 1), *bias = channel_input(in, 2);
  Layer layer = {"groupnorm", with_eps(in, number_text(in->arena, groups), epsilon(in)), NULL, .x = x,
                 .shape = x->shape};
  Tensor *y = owning_layer(in, &layer, (LayerWeight[]){{"weight", scale}, {"bias", bias}}, 2);
  if (y)
    return y;
  Number size = number_quotient(in->arena, sizes_product(in->arena, x->shape, 1, x->shape.rank), groups);
  y = reshaped(in, normalized(in, reshaped(in, x, SIZES(x->shape.at[0], groups, size)), "normalize", AXIS(2)),
               x->shape);
  return combined(in, combined(in, y, "*", along_channels(in, scale)), "+", along_channels(in, bias));
}

static Tensor *translate_instance_norm(Importer *in) {
  return group_norm(in, ranked_input(in, 0, 3, MAX_SOURCE_RANK)->shape.at[1]);
}

static Tensor *translate_group_norm(Importer *in) {
  ranked_input(in, 0, 2, MAX_SOURCE_RANK);
  find_attribute(in, "stash_type"); // it has one supported value
  return group_norm(in, constant((double)required_int_attribute(in, "num_groups")));
}

static Tensor *translate_layer_norm(Importer *in) {
  Tensor *x = input(in, 0), *scale = input(in, 1), *bias = optional_input(in, 2);
  int rank = x->shape.rank, axis = as_axis_of(in, int_attribute(in, "axis", -1), rank);
  Axes axes = ALL_AXES(rank) & ~ALL_AXES(axis);
  find_attribute(in, "stash_type"); // it has one supported value
  give_output(in, 1, reduced(in, x, "mean", axes, true));
  Tensor *inverse = normalized(in, x, "inverse_deviation", axes);
  inverse->shape = reduced(in, x, "mean", axes, true)->shape;
  give_output(in, 2, inverse);
  Tensor *y = axis == rank - 1 ? layer_norm_layer(in, x, scale, bias, epsilon(in)) : NULL;
  if (y)
    return y;
  y = combined(in, normalized(in, x, "normalize", axes), "*", scale);
  return bias ? combined(in, y, "+", bias) : y;
}

static Tensor *translate_lrn(Importer *in) {
  Tensor *x = ranked_input(in, 0, 3, MAX_SOURCE_RANK);
  return call_tensor(in, x->shape, "local_response_norm", x, attributes_as_arguments(in));
}

const Operator norm_operators[] = {
    {"BatchNormalization", translate_batch_norm, 5,
     .attributes = "epsilon momentum is_test spatial=1 training_mode=0"},
    {"InstanceNormalization", translate_instance_norm, 3, .attributes = "epsilon"},
    {"GroupNormalization", translate_group_norm, 3, .attributes = "epsilon num_groups stash_type=1"},
    {"LayerNormalization", translate_layer_norm, 3, .attributes = "axis epsilon stash_type=1"},
    {"LRN", translate_lrn, 1, .attributes = "alpha beta bias size"},
    {0},
};
