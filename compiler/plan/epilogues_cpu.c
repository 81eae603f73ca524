// A kernel that reads each element of a product only at its own position can run on a block of it, while that
// is still in the cache. For the same reason it can write over it.
#include "plan/kernel.h"
#include "plan/stages_cpu.h"

enum { LEAST_COLUMNS = 12 }; // with fewer, a kernel on its own is vectorised better

// Whether the kernel reads the buffer, and only the element that lies where this store writes.
static bool reads_only_at(const Kernel *kernel, const Buffer *buffer, Store store) {
  bool reads = false;
  EACH (scalar, kernel->scalars) {
    if ((scalar->kind != SCALAR_LOAD && scalar->kind != SCALAR_PACK) || scalar->buffer != buffer)
      continue;
    if (scalar->operands[0] != store.index || (scalar->kind == SCALAR_LOAD && kernel->sweep.lanes > 1))
      return false;
    reads = true;
  }
  return reads && store.in_loop && !store.fault;
}

static bool is_operand_of(const Call *call, const Buffer *buffer) {
  for (int at = 0; call && at < call->operand_count; at++)
    if (call->operands[at].buffer == buffer)
      return true;
  return false;
}

// An update of weights is faster on its own, where it streams through them.
static bool suits_call(const Kernel *epilogue, const Call *call) {
  EACH (store, epilogue->stores)
    if (store.buffer->state || !reads_only_at(epilogue, call->results[0].buffer, store))
      return false;
  EACH (scalar, epilogue->scalars)
    if (scalar->kind == SCALAR_LOAD && scalar_varies(scalar->operands[0], VARIABLE_LANE))
      return false;
  return true;
}

// The kernel as an epilogue of the call, or NULL.
static Kernel *as_epilogue(const Routine *routine, const Kernel *kernel, const Call *call) {
  if (call->columns < LEAST_COLUMNS || kernel_reduces(kernel) ||
      domain_count(&kernel->domain) != node_count(call->node))
    return NULL;
  Kernel *epilogue = NEW(routine->arena, Kernel);
  *epilogue = (Kernel){.domain = kernel->domain, .members = kernel->members, .columns = call->columns};
  build_kernel(routine, epilogue);
  return suits_call(epilogue, call) ? epilogue : NULL;
}

// Only the last of the steps that a kernel needs can take it: it would have to wait for the others.
static Step *last_need(const Step *step) {
  Step *last = NULL;
  EACH (need, step->needs)
    last = !last || need->position > last->position ? need : last;
  return last;
}

// Needs are renamed as the steps go by, and an assignment's may lie ahead.
void attach_epilogues(Routine *routine) {
  Arena *arena = routine->arena;
  Step **holders = arena_copy(arena, routine->steps.items, (size_t)routine->steps.count * sizeof(Step *));
  StepList kept = {0};
  EACH (step, routine->steps) {
    EACH (need, step->needs)
      step->needs.items[need_at] = holders[need->position];
    Step *host = step->kernel ? last_need(step) : NULL;
    bool is_open = host && host->call && !host->epilogue && host->position < step->position;
    if (!is_open || !(host->epilogue = as_epilogue(routine, step->kernel, host->call))) {
      PUSH(arena, kept, step);
      continue;
    }
    holders[step_at] = host;
    EACH (need, step->needs)
      step_add_need(arena, host, need);
    EACH (buffer, step->buffers)
      PUSH(arena, host->buffers, buffer);
  }
  EACH (step, kept)
    EACH (need, step->needs)
      step->needs.items[need_at] = holders[need->position];
  routine->steps = kept;
}

// ---- Writing in place

// Nothing is read after the last store of the last pass.
static const Store *last_store(const Kernel *kernel) {
  const Store *last = NULL;
  for (const Store *store = kernel->stores.items; store < kernel->stores.items + kernel->stores.count;
       store++)
    if (store->in_loop && store->value->pass == kernel->passes - 1)
      last = store;
  return last;
}

// A call's own result is the best to overwrite, since it is in the cache. Where rows end within a vector,
// each row's loads would wait for the stores of the one before.
static void overwrite(const Step *step, const Kernel *kernel, Map *last_steps, Arena *arena) {
  const Store *store = last_store(kernel);
  if (!store || !buffer_is_temporary(store->buffer) || sweep_is_ragged(&kernel->sweep))
    return;
  EACH (buffer, kernel->reads)
    if (buffer_is_temporary(buffer) && buffer->storage == store->buffer->storage &&
        buffer->bytes == store->buffer->bytes &&
        *map_slot(arena, last_steps, &buffer, sizeof buffer) == step && !is_operand_of(step->call, buffer) &&
        reads_only_at(kernel, buffer, *store) &&
        (!store->buffer->replaces || (step->call && buffer == step->call->results[0].buffer)))
      store->buffer->replaces = buffer->replaces ? buffer->replaces : buffer;
}

void overwrite_in_place(Routine *routine) {
  Map last_steps = {0};
  EACH (step, routine->steps)
    EACH (buffer, step->buffers)
      *map_slot(routine->arena, &last_steps, &buffer, sizeof buffer) = step;
  EACH (step, routine->steps)
    if (step->kernel || step->epilogue)
      overwrite(step, step->kernel ? step->kernel : step->epilogue, &last_steps, routine->arena);
}
