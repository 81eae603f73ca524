// Batch, layer and group normalisation.
#include <inttypes.h>
#include <math.h>

#include "front/builtins.h"
#include "front/weights.h"
#include "graph/compose.h"

static Weight *constant_weight(const Call *call, const char *leaf, int64_t width, double first) {
  return layer_weight(call, leaf, SHAPE(width), (Start){.kind = START_CONSTANT, .value = first});
}

typedef struct {
  Node *scale, *shift; // vectors
} Affine;

static Affine affine_weights(const Call *call, int64_t width) {
  Node *scale = constant_weight(call, "weight", width, 1)->node;
  return (Affine){scale, constant_weight(call, "bias", width, 0)->node};
}

static Value apply_affine(Graph *graph, Node *x, int axis, Affine affine) {
  Node *scaled = build_mul(graph, x, build_along(graph, affine.scale, axis, x->shape.rank));
  return tensor_value(build_add(graph, scaled, build_along(graph, affine.shift, axis, x->shape.rank)));
}

static double eps_argument(const Call *call) {
  double eps = real_argument(call, "eps", 0, INFINITY);
  if (argument(call, "eps").kind == VALUE_INT && eps > 1)
    warn_once(call->tracer, call->span,
              arena_printf(call->arena, "%s: this sets `eps` to %.0f" OWN_WIDTH_ADVICE, call->name, eps));
  return eps;
}

static Node *channels_argument(const Call *call) {
  return ranked_argument(call, "x", 2, MAX_SOURCE_RANK, "[N, C, ...]");
}

static void update_statistic(Graph *graph, Weight *statistic, Node *seen, double momentum,
                             double correction) {
  seen = build_reshape(graph, build_unary(graph, OP_STOP_GRAD, seen), statistic->node->shape);
  Node *kept = build_with_number(graph, OP_MUL, statistic->value, 1 - momentum);
  statistic->value = build_add(graph, kept, build_with_number(graph, OP_MUL, seen, momentum * correction));
}

static Value run_batchnorm(const Call *call) {
  Graph *graph = call->graph;
  Node *x = channels_argument(call);
  double eps = eps_argument(call), momentum = real_argument(call, "momentum", 0, 1);
  int64_t width = x->shape.dims[1], count = node_count(x) / width;
  Affine affine = affine_weights(call, width);
  Weight *mean = constant_weight(call, "running_mean", width, 0);
  Weight *variance = constant_weight(call, "running_var", width, 1);
  mean->is_statistic = variance->is_statistic = true;
  if (!call->tracer->training || call->tracer->place->is_frozen) {
    Node *spread = build_with_number(graph, OP_ADD, variance->value, eps);
    affine.scale = build_mul(graph, affine.scale, build_unary(graph, OP_RSQRT, spread));
    affine.shift = build_sub(graph, affine.shift, build_mul(graph, mean->value, affine.scale));
    return apply_affine(graph, x, 1, affine);
  }
  if (count == 1)
    fail_call(call,
              "%s has one value a channel, which has no variance to train with: use a larger batch, "
              "`groupnorm` or `trainable=false`",
              describe_tensor(call, x));
  Normalized normalized = build_normalized(graph, x, ALL_AXES(x->shape.rank) & ~AXIS(1), eps);
  update_statistic(graph, mean, normalized.mean, momentum, 1);
  update_statistic(graph, variance, normalized.variance, momentum, (double)count / (double)(count - 1));
  return apply_affine(graph, normalized.value, 1, affine);
}

static Value run_layernorm(const Call *call) {
  Node *x = ranked_argument(call, "x", 1, MAX_SOURCE_RANK, "[..., F], with at least one axis");
  int last = x->shape.rank - 1;
  Node *normalized = build_normalized(call->graph, x, AXIS(last), eps_argument(call)).value;
  return apply_affine(call->graph, normalized, last, affine_weights(call, x->shape.dims[last]));
}

static Value run_groupnorm(const Call *call) {
  Graph *graph = call->graph;
  Node *x = channels_argument(call);
  int64_t width = x->shape.dims[1], groups = size_argument(call, "groups");
  if (width % groups != 0)
    fail_argument(call, "groups", "a divisor of the %" PRId64 " channels of %s", width,
                  describe_tensor(call, x));
  Node *grouped = build_reshape(graph, x, shape_insert(shape_with(x->shape, 1, width / groups), 1, groups));
  Axes within = ALL_AXES(grouped->shape.rank) & ~ALL_AXES(2);
  Node *normalized =
      build_reshape(graph, build_normalized(graph, grouped, within, eps_argument(call)).value, x->shape);
  return apply_affine(graph, normalized, 1, affine_weights(call, width));
}

const Builtin norm_builtins[] = {
    {"batchnorm(x, eps=1e-5, momentum=0.1)", run_batchnorm, .is_layer = true},
    {"layernorm(x, eps=1e-5)", run_layernorm, .is_layer = true},
    {"groupnorm(x, groups, eps=1e-5)", run_groupnorm, .is_layer = true},
    {0},
};
