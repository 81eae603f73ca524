#include "onnx/layers.h"

#include <string.h>

#include "driver/files.h"
#include "onnx/node.h"
#include "onnx/views.h"

bool is_made_up(const char *name) {
  if (!name || starts_with(name, "onnx::") || *name == '/' || ends_with(name, ".weight_bias"))
    return true;
  const char *number = starts_with(name, "val_")  ? name + strlen("val_")
                       : starts_with(name, "_v_") ? name + strlen("_v_")
                                                  : name;
  return !number[strspn(number, "0123456789")];
}

const char *name_from_node(Arena *arena, const Onnx__NodeProto *node, const char *otherwise) {
  const char *path = node->name, *name = NULL, *previous = "";
  if (!path || *path != '/' || strlen(path) > 1000)
    return otherwise;
  for (const char *end; (end = strchr(++path, '/')); path = end) {
    const char *part = arena_printf(arena, "%.*s", (int)(end - path), path);
    // The module of a list repeats the list's name.
    if (name && starts_with(part, previous) && part[strlen(previous)] == '.')
      name = arena_printf(arena, "%s%s", name, part + strlen(previous));
    else
      name = name ? arena_printf(arena, "%s.%s", name, part) : part;
    previous = part;
  }
  return name ? name : otherwise;
}

// The P of a weight that is named "P.leaf", or NULL. A recurrent layer's leaf may have any number at its end.
static const char *prefix_of(Arena *arena, const Tensor *weight, const char *leaf) {
  const char *dot = weight && !is_made_up(weight->name) ? strrchr(weight->name, '.') : NULL;
  bool fits = dot && dot > weight->name &&
              (strcmp(dot + 1, leaf) == 0 ||
               (ends_with(leaf, "_l0") && strncmp(dot + 1, leaf, strlen(leaf) - 1) == 0));
  return fits ? arena_printf(arena, "%.*s", (int)(dot - weight->name), weight->name) : NULL;
}

static const char *layer_name(Importer *in, const Layer *layer, const LayerWeight *weights, int count) {
  for (int at = 0; at < count; at++) {
    const Tensor *weight = weights[at].tensor;
    const char *prefix = weight && weight->uses <= 1 ? prefix_of(in->arena, weight, weights[at].leaf) : NULL;
    if (prefix)
      return prefix;
  }
  return layer->name ? layer->name : name_from_node(in->arena, in->node, layer->function);
}

Tensor *owning_layer(Importer *in, const Layer *layer, const LayerWeight *weights, int count) {
  Term call = {TERM_CALL,
               layer_name(in, layer, weights, count),
               layer->function,
               refer(in, layer->x),
               .text = layer->arguments,
               .levels = layer->may_stack};
  for (int at = 0; at < count; at++) {
    SavedWeight saved = {.name = weights[at].leaf};
    if (weights[at].tensor && !as_array(in, weights[at].tensor, &saved.array))
      return NULL;
    if (weights[at].tensor)
      PUSH(in->arena, call.weights, saved);
  }
  return term_tensor(in, weights[0].tensor->type, layer->shape, call);
}

static bool may_own(Importer *in, const Tensor *weight, const Tensor *bias) {
  const char *prefix = prefix_of(in->arena, weight, "weight"),
             *bias_prefix = prefix_of(in->arena, bias, "bias");
  bool bias_fits = !bias || is_made_up(bias->name) || bias->uses > 1 ||
                   (bias_prefix && (!prefix || strcmp(prefix, bias_prefix) == 0));
  return weight->uses <= 1 && (prefix || is_made_up(weight->name)) && bias_fits;
}

Tensor *as_trained(Tensor *x) {
  if (x->stored.bytes && !x->term)
    x->is_weight = x->has_weights = true;
  return x;
}

Tensor *weighted_layer(Importer *in, const Layer *layer, Tensor *weight, Tensor *bias, bool has_bias) {
  Layer plain = *layer;
  if (has_bias && !bias)
    plain.arguments = with_argument(in, plain.arguments, "bias=false");
  LayerWeight weights[] = {{"weight", weight}, {"bias", bias}};
  Tensor *owner = may_own(in, weight, bias) ? owning_layer(in, &plain, weights, COUNT_OF(weights)) : NULL;
  if (owner)
    return owner;
  if (bias && bias->name && ends_with(bias->name, "bias") && is_made_up(weight->name) && weight->stored.bytes)
    weight->name = TEXT(in, "%.*sweight", (int)(strlen(bias->name) - strlen("bias")), bias->name);
  const char *arguments = with_argument(in, plain.arguments, "weight=%s", refer(in, as_trained(weight)));
  if (bias)
    arguments = with_argument(in, arguments, "bias=%s", refer(in, as_trained(bias)));
  return retyped(in, call_tensor(in, layer->shape, layer->function, layer->x, arguments), weight->type);
}

// A matrix is saved in the layer's layout, unless it is shared or goes by a name that promises its own.
static Tensor *as_dense_weight(Importer *in, Tensor *matrix, const Tensor *bias) {
  bool may_turn =
      matrix->stored.bytes && matrix->uses <= 1 && (is_made_up(matrix->name) || may_own(in, matrix, bias));
  if (!may_turn)
    return with_last_swapped(in, as_trained(matrix));
  Tensor *turned = retyped(in, matrix, matrix->type);
  for (int axis = 0; axis < 2; axis++) {
    turned->shape.at[axis] = matrix->shape.at[1 - axis];
    turned->stored.shape[axis] = matrix->stored.shape[1 - axis];
  }
  turned->stored.column_major = true;
  turned->elements = NULL;
  turned->term = NULL;
  return turned;
}

Tensor *dense_layer(Importer *in, Tensor *x, Tensor *matrix, Tensor *bias, const char *name) {
  require_same_size(in, x->shape.at[x->shape.rank - 1], matrix->shape.at[0], "the matrices' inner sizes");
  Unviewed unviewed = unview(in, x, x->shape.rank - 1, true);
  Number units = matrix->shape.at[1];
  Layer layer = {"dense", number_text(in->arena, units), name, .x = unviewed.inner,
                 .shape = sizes_with(unviewed.inner->shape, unviewed.axis, units)};

  return view_again(in, &unviewed, weighted_layer(in, &layer, as_dense_weight(in, matrix, bias), bias, true));
}

const char *with_eps(Importer *in, const char *arguments, double eps) {
  return (float)eps == 1e-5F ? arguments
                             : with_argument(in, arguments, "eps=%s", float_text(in->arena, eps, true));
}

Tensor *layer_norm_layer(Importer *in, Tensor *x, Tensor *scale, Tensor *bias, double eps) {
  Sizes vector = SIZES(x->shape.at[x->shape.rank - 1]);
  bias = bias ? bias : filled_tensor(in, x->type, vector, constant(0));
  if (!same_sizes(scale->shape, vector) || !same_sizes(bias->shape, vector))
    return NULL;
  Unviewed unviewed = unview(in, x, x->shape.rank - 1, true);
  Layer layer = {"layernorm", with_eps(in, NULL, eps), NULL, .x = unviewed.inner,
                 .shape = unviewed.inner->shape};
  Tensor *y = owning_layer(in, &layer, (LayerWeight[]){{"weight", scale}, {"bias", bias}}, 2);
  return y ? view_again(in, &unviewed, y) : NULL;
}
