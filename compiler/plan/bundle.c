// A training step ends in hundreds of small updates, and preparing or initialising weights is nothing else.
// Kernels that are equally far from the start, or from the end, cannot need each other, and share a launch.
#include "plan/kernel.h"
#include "plan/stages.h"

enum { MAX_JOBS = 256, MAX_HELD_BYTES = 2 << 20 };

// Levels count from 1 at the start, and from -1 at the end. Other steps have 0.
static int *find_levels(const Routine *routine) {
  int *levels = NEW_ARRAY(routine->arena, int, routine->steps.count);
  int *below = NEW_ARRAY(routine->arena, int, routine->steps.count); // the lowest level that needs it, or 1
  EACH (step, routine->steps) {
    int *level = &levels[step_at];
    *level = !step->call;
    EACH (need, step->needs)
      *level = *level && levels[need->position] ? (int)max64(*level, levels[need->position] + 1) : 0;
  }
  for (int at = routine->steps.count - 1; at >= 0; at--) {
    const Step *step = routine->steps.items[at];
    if (!levels[at] && !step->call && below[at] <= 0)
      levels[at] = below[at] - 1;
    EACH (need, step->needs) {
      int *of_need = &below[need->position];
      *of_need = levels[at] >= 0 || *of_need > 0 ? 1 : (int)min64(*of_need, levels[at]);
    }
  }
  return levels;
}

// A job's addresses are fixed in a table, and it must not keep an activation waiting.
static bool can_be_job(const Step *step) {
  bool updates = step->kernel->members.items[0]->origin.phase == PHASE_UPDATE;
  EACH (buffer, step->buffers)
    if (buffer_is_callers(buffer) || (!buffer->state && !updates && buffer->bytes > MAX_HELD_BYTES))
      return false;
  return true;
}

static void gather_job(Arena *arena, Step *bundle, Step *job) {
  PUSH(arena, bundle->jobs, job);
  EACH (buffer, job->buffers)
    PUSH(arena, bundle->buffers, buffer);
  EACH (need, job->needs)
    step_add_need(arena, bundle, need);
}

void bundle_steps(Routine *routine) {
  Arena *arena = routine->arena;
  const int *levels = find_levels(routine);
  Step **holders = NEW_ARRAY(arena, Step *, routine->steps.count);
  Map open = {0};
  EACH (step, routine->steps) {
    holders[step_at] = step;
    if (!levels[step_at] || !can_be_job(step))
      continue;
    Step **bundle = (Step **)map_slot(arena, &open, &levels[step_at], sizeof(int));
    if (!*bundle || (*bundle)->jobs.count == MAX_JOBS) {
      *bundle = NEW(arena, Step);
      **bundle = (Step){.position = step_at, .origin = step->origin};
    }
    (*bundle)->position = levels[step_at] < 0 ? step_at : (*bundle)->position;
    gather_job(arena, holders[step_at] = *bundle, step);
  }

  StepList steps = {0};
  EACH (step, routine->steps) {
    if (holders[step_at]->jobs.count == 1)
      holders[step_at] = step;
    if (holders[step_at]->position == step_at)
      PUSH(arena, steps, holders[step_at]);
  }
  EACH (step, steps) {
    StepList needs = step->needs;
    step->needs = (StepList){0};
    EACH (need, needs)
      step_add_need(arena, step, holders[need->position]);
  }
  routine->steps = steps;
}
