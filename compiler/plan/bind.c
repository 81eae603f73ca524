// Gives buffers to the values that pass between steps, and ties each step to those that it touches.
#include <limits.h>

#include "plan/kernel.h"
#include "plan/operands.h"
#include "plan/products.h"
#include "plan/stages.h"

static Buffer *add_buffer(Routine *routine, Buffer wanted) {
  Buffer *buffer = arena_copy(routine->arena, &wanted, sizeof wanted);
  if (buffer->region == REGION_ARENA)
    PUSH(routine->arena, routine->temporaries, buffer);
  return buffer;
}

static void give_buffer(Routine *routine, const Node *node) {
  Value *value = value_of(routine, node);
  if (value->buffer)
    return;
  if (node->op == OP_STATE || node->op == OP_ASSIGN) {
    value->buffer = routine->state_buffers[node->attr.state->slot];
    return;
  }
  Region region = node->op == OP_INPUT    ? REGION_INPUT
                  : node->op == OP_OUTPUT ? REGION_RESULT
                  : node->op == OP_STREAM ? REGION_NUMBER
                                          : REGION_ARENA;
  value->buffer = add_buffer(
      routine, (Buffer){.node = node,
                        .storage = value->storage,
                        .region = region,
                        .offset = region == REGION_ARENA ? 0 : node->attr.slot,
                        .bytes = node_count(node) * storage_bytes(value->storage, routine->target)});
}

static void give_buffers(Routine *routine, const Node *node) {
  const Value *value = value_of(routine, node);
  bool is_result = node_kind(node) == KIND_LIBRARY && !op_table[node->op].results && !node->attr.product;
  if (is_result || node->op == OP_OUTPUT || node->op == OP_ASSIGN)
    give_buffer(routine, node);
  if (node->op == OP_FAULTED || node->op == OP_RESULT)
    return;
  EACH (leaf, value->leaves)
    if (value_of(routine, leaf)->step != value->step)
      give_buffer(routine, leaf);
}

static void start_call(const Routine *routine, Call *call) {
  const Node *node = call->node;
  call->operand_count = node->operand_count;
  call->operands = NEW_ARRAY(routine->arena, Access, node->operand_count);
  for (int at = 0; at < node->operand_count; at++)
    call->operands[at] = operand_access(routine, node->operands[at]);
  call->result_count = op_table[node->op].results ? op_table[node->op].results : 1;
  call->results = NEW_ARRAY(routine->arena, Access, call->result_count);
  if (!op_table[node->op].results)
    call->results[0] = operand_access(routine, node);
}

static void add_accesses(Arena *arena, Step *step, const Access *accesses, int count) {
  for (int at = 0; at < count; at++)
    if (accesses[at].buffer)
      PUSH(arena, step->buffers, accesses[at].buffer);
}

static void bind_call(Routine *routine, Step *step) {
  Call *call = step->call;
  call_row(call->node->op)->describe(call);
  add_accesses(routine->arena, step, call->operands, call->operand_count);
  add_accesses(routine->arena, step, call->results, call->result_count);
  if (call->workspace_bytes > 0) {
    Buffer wanted = {
        .node = call->node, .is_workspace = true, .storage = STORAGE_BYTE, .bytes = call->workspace_bytes};
    step->workspace = add_buffer(routine, wanted);
    PUSH(routine->arena, step->buffers, step->workspace);
  }
}

// A thread with eight lanes writes a whole byte of bools.
static void pack_bools(const Kernel *kernel) {
  EACH (store, kernel->stores)
    if (kernel->sweep.lanes == CHAR_BIT && store.in_loop && !store.fault && store.value->type == TYPE_BOOL &&
        store.buffer->storage == STORAGE_BYTE && store.buffer->region == REGION_ARENA &&
        !store.buffer->state) {
      store.buffer->storage = STORAGE_BIT;
      store.buffer->bytes /= CHAR_BIT;
    }
}

static void bind_kernel(const Routine *routine, Step *step) {
  if (step->call) {
    build_product(routine, step);
    add_accesses(routine->arena, step, step->call->operands, step->call->operand_count);
  } else {
    build_kernel(routine, step->kernel);
  }
  if (routine_is_cuda(routine))
    pack_bools(step->kernel);
  EACH (buffer, step->kernel->reads)
    PUSH(routine->arena, step->buffers, buffer);
  EACH (buffer, step->kernel->writes)
    PUSH(routine->arena, step->buffers, buffer);
}

void bind_steps(Routine *routine) {
  EACH (node, routine->graph->nodes)
    if (value_of(routine, node)->stored)
      give_buffers(routine, node);
  EACH (node, routine->graph->nodes)
    if (node_is_call(node))
      start_call(routine, value_of(routine, node)->step->call);
    else if (node->op == OP_RESULT)
      value_of(routine, node)->step->call->results[node->attr.slot] = operand_access(routine, node);
  EACH (step, routine->steps)
    if (step->kernel)
      bind_kernel(routine, step);
    else
      bind_call(routine, step);
}
