#include "programs/training.h"

#include "graph/compose.h"
#include "programs/forward.h"
#include "programs/optimizer.h"
#include "reverse/reverse.h"

// A gradient that overflows at 2 to this power is not finite at any scale.
enum { LOWEST_LOSS_SCALE = -60 };

// The nodes that both programs share.
typedef struct {
  Net *net;
  const Trace *trace;
  Graph *graph;
  const Target *target;
  bool scales_loss;
  Forward forward;
  GradientList gradients; // of each trained weight, and no longer scaled
  Node *squared_norm;
  Node *finite; // whether every gradient is
} Backward;

static Node *build_scale(const Backward *pass, bool inverse) {
  Graph *graph = pass->graph;
  Node *power = build_cast(graph, build_control(graph, pass->net, NETC_LOSS_SCALE), TYPE_FLOAT);
  return build_binary(graph, OP_POW, build_like(graph, power, inverse ? 0.5 : 2), power);
}

// The loss's gradient with respect to its elements. It does not wait for their sum.
static Node *build_seed(const Backward *pass) {
  Graph *graph = pass->graph;
  const Average *loss = &pass->trace->loss;
  graph->origin = (Origin){loss->span, loss->name, PHASE_BACKWARD};
  Node *scale = pass->scales_loss ? build_scale(pass, false) : build_like(graph, pass->forward.loss, 1);
  Node *share = build_per_weight(graph, scale, pass->forward.total);
  return loss->weights ? build_mul(graph, loss->weights, share)
                       : build_broadcast(graph, share, loss->values->shape);
}

static NodeList trained_weights(const Net *net, Graph *graph) {
  Node **by_slot = NEW_ARRAY(net->arena, Node *, net->states.count);
  EACH (node, graph->nodes)
    if (node->op == OP_STATE)
      by_slot[node->attr.state->slot] = node;
  NodeList weights = {0};
  EACH (state, net->states)
    if (state->trained)
      PUSH(net->arena, weights, by_slot[state->slot] ? by_slot[state->slot] : build_state(graph, state));
  return weights;
}

static const Node *reverse_loss(Backward *pass) {
  Graph *graph = pass->graph;
  NodeList weights = trained_weights(pass->net, graph);
  Node **gradients = NEW_ARRAY(graph->arena, Node *, weights.count);
  const Node *stuck = reverse_graph(graph, pass->trace->loss.values, build_seed(pass), weights.count,
                                    weights.items, gradients);
  EACH (weight, weights) {
    graph->origin = (Origin){weight->attr.state->span, weight->attr.state->name, PHASE_BACKWARD};
    if (gradients[weight_at])
      gradients[weight_at] = build_team_sum(graph, pass->target, gradients[weight_at], SUM_GRADIENTS);
  }
  graph->origin = (Origin){pass->trace->loss.span, "gradients", PHASE_UPDATE};
  Node *unscale = pass->scales_loss ? build_scale(pass, true) : NULL;
  EACH (weight, weights) {
    Node *gradient = gradients[weight_at];
    if (gradient && unscale)
      gradient = build_mul(graph, gradient, unscale);
    PUSH(graph->arena, pass->gradients, (Gradient){weight, gradient});
  }
  pass->squared_norm = build_squared_norm(graph, pass->gradients);
  pass->finite = build_unary(graph, OP_IS_FINITE, pass->squared_norm);
  return stuck;
}

static Draft start_training_draft(const Backward *pass, netc_program_kind kind) {
  Draft draft = start_draft(pass->net, pass->graph, kind);
  draft.program->scales_loss = pass->scales_loss;
  draft.program->mixes_rows = "gradients are taken over whole batches";
  draft_at(&draft, pass->trace->loss.span, "loss", PHASE_FORWARD);
  draft_result(&draft, (Output){"loss", pass->forward.loss, pass->trace->loss.span}, false);
  return draft;
}

// Whether this run counts: it is sound, and does not just try out a loss scale.
static Node *build_counts(const Backward *pass, Node *sound) {
  if (!pass->scales_loss)
    return sound;
  Node *probing = build_control(pass->graph, pass->net, NETC_PROBING);
  return build_binary(pass->graph, OP_AND, sound, build_with_number(pass->graph, OP_EQ, probing, 0));
}

static void draft_overflow(const Backward *pass, const Draft *draft, Node *sound) {
  Node *overflowed = build_cast(pass->graph, build_unary(pass->graph, OP_NOT, pass->finite), TYPE_INT);
  draft_assign(draft, pass->net->states.items[NETC_OVERFLOWED], sound, overflowed);
}

static void draft_lower_scale(const Backward *pass, Node *counts) {
  Graph *graph = pass->graph;
  Node *skipped = build_binary(graph, OP_AND, counts, build_unary(graph, OP_NOT, pass->finite));
  Node *scale = build_control(graph, pass->net, NETC_LOSS_SCALE);
  Node *next = build_sub(graph, scale, build_cast(graph, skipped, TYPE_INT));
  int fault = net_add_fault(pass->net, "the gradients are not finite at any loss scale");
  Node *in_range = build_with_number(graph, OP_GE, next, LOWEST_LOSS_SCALE);
  build_assign(graph, pass->net->states.items[NETC_LOSS_SCALE],
               build_check(graph, in_range, next, LOWEST_LOSS_SCALE, fault));
}

static void draft_gradients(const Backward *pass) {
  Draft draft = start_training_draft(pass, NETC_GRADIENTS);
  EACH (output, pass->trace->outputs) {
    draft_at(&draft, output.span, output.name, PHASE_FORWARD);
    draft_result(&draft, output, false);
  }
  EACH (each, pass->gradients) {
    const State *state = each.weight->attr.state;
    draft_at(&draft, state->span, state->name, PHASE_UPDATE);
    Node *gradient = each.gradient ? each.gradient : build_like(pass->graph, each.weight, 0);
    const char *name = arena_printf(pass->net->arena, "grad.%s", state->name);
    draft_result(&draft, (Output){name, gradient, state->span}, false);
  }
  draft_at(&draft, pass->trace->loss.span, "step", PHASE_UPDATE);
  Node *sound = draft_sound(&draft);
  if (draft_draws(&draft))
    draft_count(&draft, NETC_DRAW, build_counts(pass, sound));
  if (pass->scales_loss)
    draft_overflow(pass, &draft, sound);
  finish_draft(&draft);
}

static void draft_records(const Backward *pass, const Draft *draft, Node *counts) {
  Node *totals = pass->forward.totals;
  EACH (statistic, pass->forward.statistics) {
    draft_at(draft, statistic.state->span, statistic.state->name, PHASE_UPDATE);
    draft_assign(draft, statistic.state, counts, statistic.value);
  }
  draft_at(draft, pass->trace->loss.span, "totals", PHASE_UPDATE);
  State wanted = {.name = "totals", .role = ROLE_OPTIMIZER, .type = TYPE_FLOAT, .shape = totals->shape};
  const State *state = net_add_state(pass->net, wanted);
  draft_assign(draft, state, counts, build_add(pass->graph, build_state(pass->graph, state), totals));
}

static void draft_step(const Backward *pass) {
  const Optimizer *optimizer = &pass->trace->optimizer;
  Draft draft = start_training_draft(pass, NETC_TRAIN);
  draft_at(&draft, optimizer->span, "step", PHASE_UPDATE);
  Node *sound = pass->forward.sound;
  Node *counts = build_counts(pass, sound);
  Node *updates = pass->scales_loss ? build_binary(pass->graph, OP_AND, counts, pass->finite) : counts;
  draft_updates(&draft, optimizer, pass->gradients, pass->squared_norm, updates);
  draft_records(pass, &draft, counts);

  draft_at(&draft, optimizer->span, "step", PHASE_UPDATE);
  draft_count(&draft, NETC_DRAW, counts);
  draft_count(&draft, NETC_STEP, counts);
  draft_count(&draft, NETC_UPDATES, updates);
  if (pass->scales_loss) {
    draft_overflow(pass, &draft, sound);
    draft_lower_scale(pass, counts);
  }
  finish_draft(&draft);
}

static void report_irreversible(Diagnostics *diagnostics, const Node *node, Span loss) {
  report_error(diagnostics, node->origin.span,
               "the gradient of a recurrent layer or of attention cannot be reversed again");
  report_note(diagnostics, loss,
              "this loss depends on a grad() that passes through it; stop_grad() would cut that");
}

static void warn_if_idle(Diagnostics *diagnostics, const Backward *pass) {
  EACH (each, pass->gradients)
    if (each.gradient)
      return;
  report_warning(diagnostics, pass->trace->loss.span,
                 pass->gradients.count
                     ? "training will change nothing: no gradient leads from this loss to a weight, as none "
                       "passes through `argmax`, a comparison, `int` or `stop_grad`"
                     : "training will change nothing: the net has no weight to train");
}

bool build_training(Diagnostics *diagnostics, Net *net, const Trace *trace, const Target *target) {
  Backward pass = {.net = net, .trace = trace, .graph = trace->graph, .target = target};
  pass.scales_loss = target_is_narrow(target) && target->precision == PRECISION_F16;
  pass.forward = build_forward(net, trace, target);
  const Node *stuck = reverse_loss(&pass);
  if (stuck) {
    report_irreversible(diagnostics, stuck, trace->loss.span);
    return false;
  }
  draft_gradients(&pass);
  if (trace->optimizer.kind != OPTIMIZER_NONE) {
    warn_if_idle(diagnostics, &pass);
    draft_step(&pass);
  }
  return true;
}
