#include "plan/plan.h"

#include "plan/operands.h"
#include "plan/products.h"
#include "plan/stages.h"
#include "plan/stages_cpu.h"

typedef struct {
  Plan *plan;
  StateOrder *orders;
  Buffer **state_buffers;
  int first_prepared[NETC_PROGRAM_COUNT + 1]; // the slots at which each program's prepared states start
} Planner;

Graph *sharing_graph(Arena *arena) {
  Graph *graph = graph_create(arena);
  graph->simplify = graph_share;
  return graph;
}

static Graph *live_part(Graph *graph) {
  return graph_supersede(graph, graph_rewrite(graph, sharing_graph(graph->arena), NULL, NULL));
}

static bool is_optimized_cpu(const Target *target) {
  return target->device == DEVICE_CPU && !target->unoptimized;
}

static ProgramPlan *start_program(const Plan *plan, const Graph *graph) {
  ProgramPlan *program = NEW(plan->net->arena, ProgramPlan);
  program->prepare = program->execute =
      (Routine){.arena = plan->net->arena, .target = plan->target, .net = plan->net};
  if (is_optimized_cpu(plan->target))
    graph = pack_weights(graph, plan->net);
  Graph *wrapped = live_part(wrap_operands(graph, plan->target)), *prepare = NULL;
  program->execute.graph =
      live_part(graph_supersede(wrapped, hoist_prepared(wrapped, plan->net, plan->target, &prepare)));
  program->prepare.graph = live_part(prepare);
  return program;
}

static void place_state(const Planner *planner, const State *state, Region region, int64_t *end) {
  Plan *plan = planner->plan;
  Storage storage = storage_of(state->type, state->narrow, plan->target);
  Buffer *buffer = planner->state_buffers[state->slot] = NEW(plan->net->arena, Buffer);
  *buffer = (Buffer){.state = state,
                     .storage = storage,
                     .region = region,
                     .offset = state->role == ROLE_CONTROL ? *end : round_up(*end, NETC_ALIGNMENT),
                     .bytes = shape_count(state->shape) * storage_bytes(storage, plan->target)};
  *end = buffer->offset + buffer->bytes;
  plan->state_offsets[state->slot] = buffer->offset;
  int64_t *strides = plan->state_strides[state->slot], stride = 1;
  Order order = state_order(planner->orders, state);
  for (int at = state->shape.rank - 1; at >= 0; stride *= state->shape.dims[order.axes[at--]])
    strides[order.axes[at]] = stride;
}

static void place_states(Planner *planner) {
  Plan *plan = planner->plan;
  Net *net = plan->net;
  planner->state_buffers = NEW_ARRAY(net->arena, Buffer *, net->states.count);
  plan->state_offsets = NEW_ARRAY(net->arena, int64_t, net->states.count);
  plan->state_strides = arena_allocate(net->arena, (size_t)net->states.count * sizeof *plan->state_strides);
  EACH (state, net->states)
    if (state->role == ROLE_WEIGHT)
      place_state(planner, state, REGION_WEIGHTS, &plan->weights_bytes);
    else if (state->role != ROLE_PREPARED)
      place_state(planner, state, REGION_ARENA, &plan->state_bytes);
  plan->state_bytes = round_up(plan->state_bytes, NETC_ALIGNMENT);
  for (int kind = 0; kind < NETC_PROGRAM_COUNT; kind++) {
    int64_t end = 0;
    for (int slot = planner->first_prepared[kind]; slot < planner->first_prepared[kind + 1]; slot++)
      place_state(planner, net->states.items[slot], REGION_PREPARED, &end);
    plan->prepared_bytes = max64(plan->prepared_bytes, end);
  }
}

// Returns where its temporaries end.
static int64_t plan_routine(const Planner *planner, Routine *routine, int64_t start) {
  routine->state_buffers = planner->state_buffers;
  choose_orders(routine, planner->orders);
  if (routine_is_cuda(routine) || is_optimized_cpu(routine->target)) {
    Graph *refined = routine_is_cuda(routine) ? choose_products(routine) : lengthen_runs(routine);
    routine->graph = graph_supersede(routine->graph, refined);
    choose_orders(routine, planner->orders);
  }
  routine->graph = graph_supersede(routine->graph, split_reductions(routine));
  choose_orders(routine, planner->orders);
  choose_storage(routine);
  form_steps(routine);
  bind_steps(routine);
  if (routine_is_cuda(routine) && !routine->target->unoptimized)
    bundle_steps(routine);
  if (is_optimized_cpu(routine->target))
    attach_epilogues(routine);
  schedule_steps(routine);
  if (is_optimized_cpu(routine->target))
    overwrite_in_place(routine);
  return place_temporaries(routine, start);
}

static int64_t stage_port(const Plan *plan, Port port, int64_t *end) {
  int64_t offset = *end;
  *end += round_up(shape_count(port.shape) *
                       storage_bytes(storage_of(port.type, false, plan->target), plan->target),
                   NETC_ALIGNMENT);
  return offset;
}

// Returns where the staging ends.
static int64_t stage_ports(const Plan *plan, ProgramPlan *program, PortList results) {
  const Net *net = plan->net;
  int64_t end = plan->state_bytes;
  program->input_staging = NEW_ARRAY(net->arena, int64_t, net->inputs.count);
  program->result_staging = NEW_ARRAY(net->arena, int64_t, results.count);
  for (int slot = 0; slot < net->inputs.count; slot++)
    program->input_staging[slot] = -1;
  EACH (node, program->execute.graph->nodes)
    if (node->op == OP_INPUT)
      program->input_staging[node->attr.slot] = stage_port(plan, net->inputs.items[node->attr.slot], &end);
  EACH (result, results)
    program->result_staging[result_at] = stage_port(plan, result, &end);
  return end;
}

static void plan_program(const Planner *planner, ProgramPlan *program, PortList results) {
  Plan *plan = planner->plan;
  int64_t start = stage_ports(plan, program, results);
  plan->arena_bytes = max64(plan->arena_bytes, plan_routine(planner, &program->prepare, start));
  plan->arena_bytes = max64(plan->arena_bytes, plan_routine(planner, &program->execute, start));
}

Plan *plan_net(Net *net, const Target *target) {
  Plan *plan = NEW(net->arena, Plan);
  *plan = (Plan){.net = net, .target = target};
  Planner planner = {.plan = plan, .first_prepared = {net->states.count}};
  for (int kind = 0; kind < NETC_PROGRAM_COUNT; kind++) {
    if (net->programs[kind].graph)
      plan->programs[kind] = start_program(plan, net->programs[kind].graph);
    planner.first_prepared[kind + 1] = net->states.count;
  }
  planner.orders = NEW_ARRAY(net->arena, StateOrder, net->states.count);
  for (int kind = 0; kind < NETC_PROGRAM_COUNT; kind++)
    if (plan->programs[kind]) {
      wish_state_orders(plan->programs[kind]->execute.graph, planner.orders);
      wish_state_orders(plan->programs[kind]->prepare.graph, planner.orders);
    }
  place_states(&planner);
  for (int kind = 0; kind < NETC_PROGRAM_COUNT; kind++)
    if (plan->programs[kind])
      plan_program(&planner, plan->programs[kind], net->programs[kind].results);
  return plan;
}
