#include "plan/verify.h"

#include "plan/kernel.h"

// When a step starts, each lane is done with the steps before these positions.
typedef struct {
  int done[LANE_COUNT];
} Clock;

// A use of a buffer by a step, or by one job of a bundle. Jobs run side by side.
typedef struct {
  const Step *step, *actor;
  bool writes;
} Touch;

typedef struct {
  const Buffer *buffer;
  LIST(Touch) touches; // in the order of the steps
} History;

typedef struct {
  Arena *arena;
  const Routine *routine;
  Clock *clocks;
  LIST(History *) histories;
  Map by_buffer;
} Verifier;

static void wait_for(Clock *clocks, const Step *step, const Step *earlier) {
  int *done = clocks[step->position].done;
  for (int lane = 0; lane < LANE_COUNT; lane++)
    done[lane] = (int)max64(done[lane], clocks[earlier->position].done[lane]);
  done[earlier->lane] = (int)max64(done[earlier->lane], earlier->position + 1);
}

static Clock *read_clocks(Arena *arena, StepList steps) {
  Clock *clocks = NEW_ARRAY(arena, Clock, steps.count);
  const Step *last[LANE_COUNT] = {0};
  EACH (step, steps) {
    if (last[step->lane])
      wait_for(clocks, step, last[step->lane]);
    EACH (awaited, step->awaits)
      if (awaited->position < step_at && awaited->mark)
        wait_for(clocks, step, awaited);
    last[step->lane] = step;
  }
  return clocks;
}

static bool precedes(const Verifier *verifier, Touch a, Touch b) {
  return a.step->position < verifier->clocks[b.step->position].done[a.step->lane];
}

static bool kernel_writes(const Kernel *kernel, const Buffer *buffer) {
  for (int at = 0; kernel && at < kernel->writes.count; at++)
    if (kernel->writes.items[at] == buffer)
      return true;
  return false;
}

static bool step_writes(const Step *step, const Buffer *buffer) {
  for (int at = 0; step->call && at < step->call->result_count; at++)
    if (step->call->results[at].buffer == buffer)
      return true;
  return buffer == step->workspace || kernel_writes(step->kernel, buffer) ||
         kernel_writes(step->epilogue, buffer);
}

static void note_touches(Verifier *verifier, const Step *step, const Step *actor) {
  EACH (buffer, actor->buffers) {
    History **history =
        (History **)map_slot(verifier->arena, &verifier->by_buffer, &buffer, sizeof(Buffer *));
    if (!*history) {
      *history = arena_copy(verifier->arena, &(History){.buffer = buffer}, sizeof(History));
      PUSH(verifier->arena, verifier->histories, *history);
    }
    PUSH(verifier->arena, (*history)->touches, (Touch){step, actor, step_writes(actor, buffer)});
  }
}

// Any number of kernels may raise a fault at once.
static bool races(const Verifier *verifier, const History *history) {
  bool is_fault = history->buffer == verifier->routine->state_buffers[NETC_FAULT];
  EACH (later, history->touches)
    for (int at = 0; at < later_at; at++) {
      Touch earlier = history->touches.items[at];
      bool clash = is_fault ? earlier.writes != later.writes : earlier.writes || later.writes;
      if (clash && earlier.actor != later.actor && !precedes(verifier, earlier, later))
        return true;
    }
  return false;
}

// A kernel may write one buffer over another that it reads, element by element.
static bool ends_before(const Verifier *verifier, const History *a, const History *b) {
  Touch first = b->touches.items[0];
  EACH (touch, a->touches)
    if (!precedes(verifier, touch, first) && !(touch.actor == first.actor && b->buffer->replaces))
      return false;
  return true;
}

static bool overlap(const Buffer *a, const Buffer *b) {
  return a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
}

static const char *fault_of(const Verifier *verifier, const Plan *plan, const History *history) {
  const Buffer *buffer = history->buffer;
  if (races(verifier, history))
    return "is written by one step while another may be using it";
  if (!buffer_is_temporary(buffer))
    return NULL;
  if (!history->touches.items[0].writes)
    return "is read before it is written";
  if (buffer->offset < plan->state_bytes || buffer->offset + buffer->bytes > plan->arena_bytes)
    return "lies outside the arena's room for temporaries";
  EACH (other, verifier->histories)
    if (other != history && buffer_is_temporary(other->buffer) && overlap(buffer, other->buffer) &&
        !ends_before(verifier, history, other) && !ends_before(verifier, other, history))
      return "shares bytes with another that may be in use";
  return NULL;
}

static const char *verify_routine(const Plan *plan, const Routine *routine) {
  Verifier verifier = {.arena = arena_create(), .routine = routine};
  verifier.clocks = read_clocks(verifier.arena, routine->steps);
  EACH (step, routine->steps) {
    EACH (job, step->jobs)
      note_touches(&verifier, step, job);
    if (step->jobs.count == 0)
      note_touches(&verifier, step, step);
  }
  const char *message = NULL;
  EACH (history, verifier.histories) {
    const char *fault = message ? NULL : fault_of(&verifier, plan, history);
    const Buffer *buffer = history->buffer;
    if (fault)
      message =
          arena_printf(plan->net->arena, "a buffer of '%s', first used by step %d, %s",
                       buffer->state ? buffer->state->name : history->touches.items[0].actor->origin.name,
                       history->touches.items[0].step->position, fault);
  }
  arena_destroy(verifier.arena);
  return message;
}

const char *verify_plan(const Plan *plan) {
  const char *fault = NULL;
  for (int kind = 0; kind < NETC_PROGRAM_COUNT && !fault; kind++)
    if (plan->programs[kind]) {
      fault = verify_routine(plan, &plan->programs[kind]->prepare);
      fault = fault ? fault : verify_routine(plan, &plan->programs[kind]->execute);
    }
  return fault;
}
