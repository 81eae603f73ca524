// The settings of the optimizers.
#include <math.h>

#include "front/builtins.h"
#include "graph/build.h"

static Node *rate_argument(const Call *call) {
  if (is_number(argument(call, "lr")))
    real_argument(call, "lr", 0, INFINITY);
  Node *rate = float_argument(call, "lr");
  if (node_count(rate) != 1)
    fail_argument(call, "lr", "one number");
  return build_reshape(call->graph, rate, SCALAR_SHAPE);
}

static Optimizer *read_common_settings(const Call *call) {
  Optimizer *optimizer = &call->tracer->trace->optimizer;
  *optimizer = (Optimizer){.kind = (OptimizerKind)call->builtin->variant, .span = call->span};
  optimizer->rate = rate_argument(call);
  optimizer->weight_decay = real_argument(call, "weight_decay", 0, INFINITY);
  optimizer->decay_vectors = bool_argument(call, "decay_vectors");
  if (is_given(call, "clip")) {
    optimizer->clip = real_argument(call, "clip", 0, INFINITY);
    if (optimizer->clip == 0)
      fail_argument(call, "clip", "positive, or none");
  }
  return optimizer;
}

static Value run_sgd(const Call *call) {
  Optimizer *optimizer = read_common_settings(call);
  optimizer->momentum = real_argument(call, "momentum", 0, INFINITY);
  optimizer->nesterov = bool_argument(call, "nesterov");
  if (optimizer->nesterov && optimizer->momentum == 0)
    fail_call(call, "`nesterov` needs a `momentum`");
  return NONE_VALUE;
}

static bool is_beta(Value value) {
  return is_number(value) && real_of(value) >= 0 && real_of(value) < 1;
}

static Value run_adam(const Call *call) {
  Optimizer *optimizer = read_common_settings(call);
  optimizer->eps = real_argument(call, "eps", 0, INFINITY);
  Value betas = argument(call, "betas");
  if (betas.kind != VALUE_LIST || betas.count != 2 || !is_beta(betas.items[0]) || !is_beta(betas.items[1]))
    fail_argument(call, "betas", "a list of two numbers, from 0 and below 1");
  for (int at = 0; at < 2; at++)
    optimizer->betas[at] = real_of(betas.items[at]);
  return NONE_VALUE;
}

const Builtin optimizer_builtins[] = {
    {"sgd(lr, momentum=0, nesterov=false, weight_decay=0, clip=none, decay_vectors=true)", run_sgd,
     .variant = OPTIMIZER_SGD},
    {"adam(lr=1e-3, betas=[0.9, 0.999], eps=1e-8, weight_decay=0, clip=none, decay_vectors=true)", run_adam,
     .variant = OPTIMIZER_ADAM},
    {"adamw(lr=1e-3, betas=[0.9, 0.999], eps=1e-8, weight_decay=0.01, clip=none, decay_vectors=true)",
     run_adam, .variant = OPTIMIZER_ADAMW},
    {0},
};
