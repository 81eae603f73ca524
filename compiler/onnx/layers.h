// Calls of layers, and the choice of names for their weights.
#ifndef ONNX_LAYERS_H
#define ONNX_LAYERS_H

#include "onnx/tensor.h"

// Whether an exporter made this name up, so that nobody will miss it.
bool is_made_up(const char *name);

// A layer's name from its node's: "/layer1/layer1.0/conv1/Conv" gives "layer1.0.conv1". Else `otherwise`.
const char *name_from_node(Arena *arena, const Onnx__NodeProto *node, const char *otherwise);

// Marks a stored tensor as a weight to train, whatever it is called, and returns it.
Tensor *as_trained(Tensor *x);

typedef struct {
  const char *leaf;
  Tensor *tensor; // NULL for one that the layer lacks

} LayerWeight;

typedef struct {
  const char *function, *arguments;
  const char *name; // for where the weights' own names give none; or NULL, for the node's
  Tensor *x;
  Sizes shape;
  bool may_stack; // with a recurrent layer like it that comes before or after
} Layer;

// A layer with copies of these weights as its own. Returns NULL where one is not known at import.
Tensor *owning_layer(Importer *in, const Layer *layer, const LayerWeight *weights, int count);

// A layer that takes `weight=` and, where `has_bias`, `bias=`. It owns the two unless that would untie them
// from another layer's or lose their names. `bias` may be NULL.
Tensor *weighted_layer(Importer *in, const Layer *layer, Tensor *weight, Tensor *bias, bool has_bias);

// x [..., in] by a matrix [in, out], and a bias [out] or NULL.
Tensor *dense_layer(Importer *in, Tensor *x, Tensor *matrix, Tensor *bias, const char *name);

// Over the last axis. Returns NULL unless the weights are stored vectors of its size. `bias` may be NULL.
Tensor *layer_norm_layer(Importer *in, Tensor *x, Tensor *scale, Tensor *bias, double eps);

// Adds a norm's `eps`, unless it is the default.
const char *with_eps(Importer *in, const char *arguments, double eps);

#endif
