// The longest chain of steps, and all that feeds it, runs on lane 0. The calls that it does not wait for,
// such as weight gradients, run beside it on lane 1, and the remaining kernels on lane 2. Sums over
// processes have lane 3 to themselves, which also keeps them in the same order in every process.
#include "graph/sequence.h"
#include "plan/kernel.h"
#include "plan/stages.h"

enum {
  MAIN_LANE,
  CALL_LANE,
  KERNEL_LANE,
  SUM_LANE,
  // A side lane may lag by this many steps while it holds a large buffer, which cannot be reused meanwhile.
  MAX_LAG = 8,
  LARGE_BYTES = 8 << 20
};

static void append_with_needs(Arena *arena, StepList *ordered, Step *step) {
  if (step->position >= 0)
    return;
  EACH (need, step->needs)
    append_with_needs(arena, ordered, need);
  step->position = ordered->count;
  PUSH(arena, *ordered, step);
}

static bool is_team_sum(const Step *step) {
  return step->call && step->call->node->op == OP_ALL_REDUCE;
}

// The layer above it then runs beside it, one part of the sequence behind.
static bool is_leading_scan(const Step *step) {
  return step->call && step->call->node->op == OP_SCAN && step->call->node->attr.slot == SCAN_LEADS;
}

static void order_steps(Routine *routine) {
  StepList ordered = {0};
  EACH (step, routine->steps)
    step->position = -1;
  EACH (step, routine->steps)
    if (is_team_sum(step) && step->needs.count == 0) // its latency then hides behind the forward pass
      append_with_needs(routine->arena, &ordered, step);
  EACH (step, routine->steps)
    append_with_needs(routine->arena, &ordered, step);
  routine->steps = ordered;
}

// The call at the end of the chain with the most calls, or NULL.
static Step *find_last_call(const Routine *routine) {
  int *depths = NEW_ARRAY(routine->arena, int, routine->steps.count);
  Step *last = NULL;
  EACH (step, routine->steps) {
    EACH (need, step->needs)
      depths[step_at] = (int)max64(depths[step_at], depths[need->position]);
    bool computes = step->call && !is_team_sum(step);
    depths[step_at] += computes;
    if (computes && (!last || depths[step_at] >= depths[last->position]))
      last = step;
  }
  return last;
}

static void assign_lanes(const Routine *routine) {
  Step *last = find_last_call(routine);
  if (!last)
    return;
  bool *before = NEW_ARRAY(routine->arena, bool, routine->steps.count);
  bool *after = NEW_ARRAY(routine->arena, bool, routine->steps.count);
  before[last->position] = after[last->position] = true;
  for (int at = last->position; at >= 0; at--)
    EACH (need, routine->steps.items[at]->needs)
      before[need->position] |= before[at];
  EACH (step, routine->steps) {
    bool follows_side_call = false;
    EACH (need, step->needs) {
      after[step_at] |= after[need->position];
      follows_side_call |= need->lane == CALL_LANE;
    }
    if (is_team_sum(step))
      step->lane = SUM_LANE;
    else if (is_leading_scan(step))
      step->lane = CALL_LANE;
    else if (!before[step_at] && !after[step_at] && !(step->call && step->call->syncs_grid))
      step->lane = step->call || follows_side_call ? CALL_LANE : KERNEL_LANE;
  }
}

// Kernels that come before the first call, which does not wait for them, run beside it.
static void move_preliminaries(const Routine *routine) {
  const Step *first = NULL;
  EACH (step, routine->steps)
    first = !first && step->call && step->lane == MAIN_LANE ? step : first;
  if (!first)
    return;
  bool *awaited = NEW_ARRAY(routine->arena, bool, routine->steps.count);
  awaited[first->position] = true;
  for (int at = first->position; at >= 0; at--) {
    Step *step = routine->steps.items[at];
    EACH (need, step->needs)
      awaited[need->position] |= awaited[at];
    step->lane = awaited[at] || step->call ? step->lane : KERNEL_LANE;
  }
}

static bool holds_large_buffer(const Step *step) {
  EACH (buffer, step->buffers)
    if (!buffer->state && buffer->bytes >= LARGE_BYTES)
      return true;
  return false;
}

static void limit_lag(const Routine *routine) {
  StepList main_lane = {0};
  EACH (step, routine->steps)
    if (step->lane == MAIN_LANE)
      PUSH(routine->arena, main_lane, step);
  int earlier = 0;
  EACH (step, routine->steps)
    if (step->lane == MAIN_LANE)
      earlier++;
    else if (earlier + MAX_LAG < main_lane.count && step->lane != SUM_LANE && holds_large_buffer(step))
      step_add_need(routine->arena, main_lane.items[earlier + MAX_LAG], step);
}

static void follow(Step *step, const Step *earlier) {
  for (int lane = 0; lane < LANE_COUNT; lane++)
    step->finished[lane] = (int)max64(step->finished[lane], earlier->finished[lane]);
  step->finished[earlier->lane] = (int)max64(step->finished[earlier->lane], earlier->position + 1);
}

static Step *latest_unfinished_need(const Step *step) {
  Step *latest = NULL;
  EACH (need, step->needs)
    if (need->position >= step->finished[need->lane] && (!latest || need->position > latest->position))
      latest = need;
  return latest;
}

static void join_lanes(const Routine *routine) {
  Step *last[LANE_COUNT] = {0};
  int marks = 0;
  EACH (step, routine->steps) {
    if (last[step->lane])
      follow(step, last[step->lane]);
    for (Step *need; (need = latest_unfinished_need(step)); follow(step, need)) {
      need->mark = need->mark ? need->mark : ++marks;
      PUSH(routine->arena, step->awaits, need);
    }
    last[step->lane] = step;
  }
}

// What the step before touched last is still in the cache, so a kernel starts where that one ended.
static void alternate_directions(const Routine *routine) {
  const Step *before = NULL;
  EACH (step, routine->steps) {
    if (step->lane != MAIN_LANE || !holds_large_buffer(step))
      continue;
    if (before && step->kernel)
      step->kernel->grid.backwards = !(before->kernel && before->kernel->grid.backwards);
    before = step;
  }
}

void schedule_steps(Routine *routine) {
  order_steps(routine);
  if (routine_is_cuda(routine) && !routine->target->unoptimized) {
    assign_lanes(routine);
    move_preliminaries(routine);
    limit_lag(routine);
    alternate_directions(routine);
  }
  join_lanes(routine);
}
