// Each stored value joins a kernel that already holds, or already reads, what it needs; or else starts one.
#include <stdlib.h>

#include "plan/evaluate.h"
#include "plan/products.h"
#include "plan/stages.h"

enum {
  MAX_ARGUMENTS = 160,
  MAX_MEMBERS = 32,
  MAX_REDUCTIONS = 27,    // their sums live in registers
  MAX_SIBLING_LOADS = 16, // and so does what is loaded
  MAX_SIBLINGS_TRIED = 4,
  MAX_EARLY_ELEMENTS = 1 << 18
};

typedef struct {
  Routine *routine;
  StepList *readers; // by node
  int next_position;
  bool *feeds_call; // by node
} Fuser;

void step_add_need(Arena *arena, Step *step, Step *other) {
  if (!other || other == step)
    return;
  EACH (need, step->needs)
    if (need == other)
      return;
  PUSH(arena, step->needs, other);
  other->is_needed = true;
}

static Step *start_step(Fuser *fuser, const Node *node) {
  Step *step = NEW(fuser->routine->arena, Step);
  *step = (Step){.position = fuser->next_position++, .origin = node->origin};
  PUSH(fuser->routine->arena, fuser->routine->steps, step);
  return step;
}

// The results of one kernel count as one value, so that what comes of them stays together too.
static StepList *readers_of(const Fuser *fuser, const Node *leaf) {
  const Step *maker = value_of(fuser->routine, leaf)->step;
  return &fuser->readers[(maker && maker->kernel ? maker->kernel->members.items[0] : leaf)->id];
}

static void add_to_step(Fuser *fuser, Step *step, Node *node) {
  Routine *routine = fuser->routine;
  value_of(routine, node)->step = step;
  if (step->kernel)
    PUSH(routine->arena, step->kernel->members, node);
  EACH (leaf, value_of(routine, node)->leaves) {
    Step *maker = value_of(routine, leaf)->step;
    StepList *readers = readers_of(fuser, leaf);
    step_add_need(routine->arena, step, maker);
    if (maker && maker->position > step->position)
      step->position = fuser->next_position++;
    if (maker != step && (!readers->count || readers->items[readers->count - 1] != step))
      PUSH(routine->arena, *readers, step);
  }
}

static Domain domain_of(const Routine *routine, const Node *node) {
  return node_kind(node) == KIND_REDUCTION ? domain_of_reduction(routine, node)
                                           : domain_of_map(node_count(node));
}

static Step *start_kernel(Fuser *fuser, const Node *node) {
  Step *step = start_step(fuser, node);
  step->kernel = NEW(fuser->routine->arena, Kernel);
  step->kernel->domain = domain_of(fuser->routine, node);
  return step;
}

// The domain on which a kernel could compute one more value. Returns false where there is none.
static bool joint_domain(const Routine *routine, const Kernel *kernel, const Node *node, bool reads_kernel,
                         Domain *joint) {
  Domain own = domain_of(routine, node);
  *joint = kernel_reduces(kernel) ? kernel->domain : own;
  if (own.reduced > 1 && kernel_reduces(kernel))
    return domain_equal(&own, joint);
  return domain_count(&own) == domain_count(&kernel->domain) ||
         (reads_kernel && own.reduced == 1 && kernel->domain.parts == 1 && own.kept == kernel->domain.kept);
}

static bool has_room(const Routine *routine, const Kernel *kernel, const Node *node, bool reads_kernel) {
  const Value *value = value_of(routine, node);
  bool reduces = node_kind(node) == KIND_REDUCTION;
  int arguments = value->leaves.count + 1, loads = value->loads, reductions = reduces, heaviest = 0;
  EACH (member, kernel->members) {
    arguments += value_of(routine, member)->leaves.count + 1;
    loads += value_of(routine, member)->loads;
    heaviest = (int)max64(heaviest, value_of(routine, member)->loads);
    reductions += node_kind(member) == KIND_REDUCTION;
  }
  return arguments <= MAX_ARGUMENTS && kernel->members.count < MAX_MEMBERS && reductions <= MAX_REDUCTIONS &&
         (reads_kernel || loads <= MAX_SIBLING_LOADS || (reduces && heaviest <= 2 * MAX_SIBLING_LOADS));
}

// The update waits for the step's checks, which a call should not have to.
static bool is_update_among_calls(const Fuser *fuser, const Step *step, const Node *node) {
  return node->origin.phase == PHASE_UPDATE && node_kind(node) != KIND_REDUCTION &&
         fuser->feeds_call[step->kernel->members.items[0]->id];
}

// A kernel that nothing needs yet can wait for later steps.
static bool try_to_join(Fuser *fuser, Step *step, Node *node) {
  Routine *routine = fuser->routine;
  bool reads_kernel = false;
  if (!step || !step->kernel || is_update_among_calls(fuser, step, node))
    return false;
  EACH (leaf, value_of(routine, node)->leaves) {
    const Value *value = value_of(routine, leaf);
    reads_kernel |= value->step == step;
    if (value->step == step ? value->from_memory
                            : value->step && value->step->position > step->position && step->is_needed)
      return false;
  }
  if (step_product(step) && !(reads_kernel && epilogue_takes(routine, step, node)))
    return false;
  Domain domain;
  if (!joint_domain(routine, step->kernel, node, reads_kernel, &domain) ||
      !has_room(routine, step->kernel, node, reads_kernel) ||
      (reads_kernel && !reads_in_place(routine, step, &domain, node)))
    return false;
  step->kernel->domain = domain;
  add_to_step(fuser, step, node);
  return true;
}

// Only the last of the steps that it needs can take a value: it would have to wait for the others.
static bool join_maker(Fuser *fuser, Node *node) {
  Step *last = NULL;
  EACH (leaf, value_of(fuser->routine, node)->leaves) {
    Step *maker = value_of(fuser->routine, leaf)->step;
    if (maker && (!last || maker->position > last->position))
      last = maker;
  }
  if (try_to_join(fuser, last, node))
    return true;
  EACH (leaf, value_of(fuser->routine, node)->leaves) {
    Step *maker = value_of(fuser->routine, leaf)->step;
    if (maker != last && try_to_join(fuser, maker, node))
      return true;
  }
  return false;
}

// Sums that only the update needs are not finished by a kernel that the next call waits for.
static bool would_delay(const Fuser *fuser, const Step *step, const Node *node, const Node *leaf) {
  return leaf->attr.parts > 1 && step->kernel &&
         fuser->feeds_call[node->id] != fuser->feeds_call[step->kernel->members.items[0]->id];
}

static bool join_sibling(Fuser *fuser, Node *node) {
  Domain domain = domain_of(fuser->routine, node);
  EACH (leaf, value_of(fuser->routine, node)->leaves) {
    StepList readers = *readers_of(fuser, leaf);
    for (int back = 1; back <= readers.count && back <= MAX_SIBLINGS_TRIED; back++)
      if (4 * node_count(leaf) >= domain_count(&domain) &&
          !would_delay(fuser, readers.items[readers.count - back], node, leaf) &&
          try_to_join(fuser, readers.items[readers.count - back], node))
        return true;
  }
  return false;
}

static void place_value(Fuser *fuser, Node *node) {
  Routine *routine = fuser->routine;
  if (node->op == OP_RESULT) {
    value_of(routine, node)->step = value_of(routine, node->operands[0])->step;
  } else if (node_is_call(node)) {
    Step *step = node->attr.product ? start_kernel(fuser, node) : start_step(fuser, node);
    step->call = NEW(routine->arena, Call);
    *step->call = (Call){.arena = routine->arena, .target = routine->target, .node = node};
    add_to_step(fuser, step, node);
  } else if (routine->target->unoptimized || node->op == OP_FAULTED ||
             !(join_maker(fuser, node) || join_sibling(fuser, node))) {
    add_to_step(fuser, start_kernel(fuser, node), node);
  }
}

// ---- Assignments are made in place, after all else that reads their states. Those that read each other's
// states share a kernel, which loads before it stores.

static int leader_of(int *leaders, int slot) {
  while (leaders[slot] != slot)
    slot = leaders[slot] = leaders[leaders[slot]];
  return slot;
}

static int *group_assignments(const Routine *routine, NodeList assigns) {
  int *leaders = NEW_ARRAY(routine->arena, int, routine->net->states.count);
  bool *assigned = NEW_ARRAY(routine->arena, bool, routine->net->states.count);
  EACH (assign, assigns) {
    leaders[assign->attr.state->slot] = assign->attr.state->slot;
    assigned[assign->attr.state->slot] = true;
  }
  EACH (assign, assigns)
    EACH (leaf, value_of(routine, assign)->leaves)
      if (leaf->op == OP_STATE && assigned[leaf->attr.state->slot]) {
        int leader = leader_of(leaders, assign->attr.state->slot);
        leaders[leader_of(leaders, leaf->attr.state->slot)] = leader;
      }
  return leaders;
}

static void place_assignments(Fuser *fuser) {
  Routine *routine = fuser->routine;
  NodeList assigns = {0};
  EACH (node, routine->graph->nodes)
    if (node->op == OP_ASSIGN)
      PUSH(routine->arena, assigns, node);
  int *leaders = group_assignments(routine, assigns);
  Step **by_state = NEW_ARRAY(routine->arena, Step *, routine->net->states.count);
  EACH (assign, assigns) {
    Step **step = &by_state[leader_of(leaders, assign->attr.state->slot)];
    *step = *step ? *step : start_kernel(fuser, assign);
    add_to_step(fuser, by_state[assign->attr.state->slot] = *step, assign);
  }
  EACH (node, routine->graph->nodes)
    if (node->op == OP_STATE && by_state[node->attr.state->slot])
      EACH (reader, fuser->readers[node->id])
        step_add_need(routine->arena, by_state[node->attr.state->slot], reader);
}

static int compare_positions(const void *a, const void *b) {
  return (*(Step *const *)a)->position - (*(Step *const *)b)->position;
}

static bool *find_what_feeds_calls(const Routine *routine) {
  NodeList nodes = routine->graph->nodes;
  bool *feeds = NEW_ARRAY(routine->arena, bool, nodes.count);
  for (int id = nodes.count - 1; id >= 0; id--)
    for (int at = 0; at < nodes.items[id]->operand_count; at++)
      feeds[nodes.items[id]->operands[at]->id] |= feeds[id] || node_is_call(nodes.items[id]);
  return feeds;
}

// What small values come of the states alone is computed first, so that no kernel has to wait for it.
static bool *find_early_values(const Routine *routine) {
  bool *early = NEW_ARRAY(routine->arena, bool, routine->graph->nodes.count);
  EACH (node, routine->graph->nodes) {
    bool is_held_long =
        value_of(routine, node)->stored && node->op != OP_OPERAND && node_count(node) > MAX_EARLY_ELEMENTS;
    early[node->id] = node->op != OP_INPUT && node_kind(node) != KIND_LIBRARY &&
                      node_kind(node) != KIND_EFFECT && !is_held_long;
    for (int at = 0; at < node->operand_count; at++)
      early[node->id] &= early[node->operands[at]->id];
  }
  return early;
}

void form_steps(Routine *routine) {
  Fuser fuser = {routine, NEW_ARRAY(routine->arena, StepList, routine->graph->nodes.count), 0,
                 find_what_feeds_calls(routine)};
  const bool *early = find_early_values(routine);
  for (int round = 0; round < 2; round++)
    EACH (node, routine->graph->nodes)
      if (value_of(routine, node)->stored && node->op != OP_ASSIGN && early[node->id] == (round == 0))
        place_value(&fuser, node);
  place_assignments(&fuser);
  if (routine->steps.count > 0)
    qsort(routine->steps.items, (size_t)routine->steps.count, sizeof(Step *), compare_positions);
  EACH (step, routine->steps)
    step->position = step_at;
}
