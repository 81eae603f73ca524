#include "programs/optimizer.h"

#include <math.h>

#include "graph/compose.h"

// The scalars that all the weights of a step share.
typedef struct {
  const Draft *draft;
  const Optimizer *optimizer;
  Node *commit;
  Node *clipping;       // what each gradient is multiplied by, or NULL
  Node *rate;           // for Adam, with the mean's bias corrected
  Node *square_unbias;  // Adam's correction of the root of the mean square
  Node *decoupled_rate; // AdamW's share of each weight that decays
} Update;

Node *build_squared_norm(Graph *graph, GradientList gradients) {
  Node *total = build_constant(graph, TYPE_FLOAT, SCALAR_SHAPE, 0);
  EACH (each, gradients)
    if (each.gradient)
      total = build_add(graph, total, build_sum_all(graph, build_mul(graph, each.gradient, each.gradient)));
  return total;
}

static Node *build_clipping(Graph *graph, Node *squared_norm, double clip) {
  Node *norm = build_with_number(graph, OP_ADD, build_unary(graph, OP_SQRT, squared_norm), 1e-6);
  return build_with_number(graph, OP_MINIMUM, build_div(graph, build_like(graph, norm, clip), norm), 1);
}

// 1 - beta^count, without the cancellation that a beta near 1 would bring in single precision.
static Node *build_bias(Graph *graph, double beta, Node *count) {
  if (beta == 0)
    return build_like(graph, count, 1);
  Node *exponent = build_with_number(graph, OP_MUL, count, log(beta));
  return build_unary(graph, OP_NEG, build_unary(graph, OP_EXPM1, exponent));
}

static void correct_biases(Update *update) {
  Graph *graph = update->draft->graph;
  const Optimizer *adam = update->optimizer;
  Node *earlier = build_cast(graph, build_control(graph, update->draft->net, NETC_UPDATES), TYPE_FLOAT);
  Node *count = build_with_number(graph, OP_ADD, earlier, 1);
  update->rate = build_div(graph, adam->rate, build_bias(graph, adam->betas[0], count));
  update->square_unbias = build_unary(graph, OP_RSQRT, build_bias(graph, adam->betas[1], count));
  update->decoupled_rate = build_with_number(graph, OP_MUL, adam->rate, adam->weight_decay);
}

// a + factor * b
static Node *add_times(Graph *graph, Node *a, double factor, Node *b) {
  return build_add(graph, a, build_with_number(graph, OP_MUL, b, factor));
}

// Gives a weight a new state that fades by `kept` and gains `term` at each step. Returns its next value.
static Node *keep_moment(const Update *update, const State *weight, const char *kind, double kept,
                         Node *term) {
  Graph *graph = update->draft->graph;
  State moment = {.name = arena_printf(graph->arena, "%s:%s", weight->name, kind),
                  .role = ROLE_OPTIMIZER,
                  .type = TYPE_FLOAT,
                  .shape = weight->shape,
                  .like = weight,
                  .span = weight->span};
  const State *state = net_add_state(update->draft->net, moment);
  Node *next = add_times(graph, term, kept, build_state(graph, state));
  draft_assign(update->draft, state, update->commit, next);
  return next;
}

static Node *sgd_direction(const Update *update, const State *weight, Node *gradient) {
  const Optimizer *sgd = update->optimizer;
  if (sgd->momentum == 0)
    return gradient;
  Node *velocity = keep_moment(update, weight, "momentum", sgd->momentum, gradient);
  return sgd->nesterov ? add_times(update->draft->graph, gradient, sgd->momentum, velocity) : velocity;
}

static Node *adam_direction(const Update *update, const State *weight, Node *gradient) {
  Graph *graph = update->draft->graph;
  const double *betas = update->optimizer->betas;
  Node *term = build_with_number(graph, OP_MUL, gradient, 1 - betas[0]);
  Node *mean = keep_moment(update, weight, "mean", betas[0], term);
  term = build_mul(graph, gradient, build_with_number(graph, OP_MUL, gradient, 1 - betas[1]));
  Node *square = keep_moment(update, weight, "square", betas[1], term);
  Node *root = build_mul(graph, build_unary(graph, OP_SQRT, square), update->square_unbias);
  return build_div(graph, mean, build_with_number(graph, OP_ADD, root, update->optimizer->eps));
}

static void update_weight(const Update *update, Node *weight, Node *gradient) {
  Graph *graph = update->draft->graph;
  const Optimizer *optimizer = update->optimizer;
  const State *state = weight->attr.state;
  bool decays = optimizer->weight_decay != 0 && (optimizer->decay_vectors || state->shape.rank > 1);
  draft_at(update->draft, optimizer->span, state->name, PHASE_UPDATE);
  if (update->clipping)
    gradient = build_mul(graph, gradient, update->clipping);
  if (decays && optimizer->kind != OPTIMIZER_ADAMW)
    gradient = add_times(graph, gradient, optimizer->weight_decay, weight);
  Node *direction =
      (optimizer->kind == OPTIMIZER_SGD ? sgd_direction : adam_direction)(update, state, gradient);
  Node *change = build_mul(graph, direction, update->rate);
  if (decays && optimizer->kind == OPTIMIZER_ADAMW)
    change = build_add(graph, change, build_mul(graph, weight, update->decoupled_rate));
  draft_assign(update->draft, state, update->commit, build_sub(graph, weight, change));
}

void draft_updates(const Draft *draft, const Optimizer *optimizer, GradientList gradients, Node *squared_norm,
                   Node *commit) {
  Update update = {.draft = draft, .optimizer = optimizer, .commit = commit, .rate = optimizer->rate};
  if (optimizer->clip != 0)
    update.clipping = build_clipping(draft->graph, squared_norm, optimizer->clip);
  if (optimizer->kind != OPTIMIZER_SGD)
    correct_biases(&update);
  EACH (each, gradients)
    if (each.gradient)
      update_weight(&update, each.weight, each.gradient);
}
