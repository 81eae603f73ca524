#include "emit/steps.h"

#include "emit/names.h"
#include "plan/products.h"
#include "support/diagnostics.h"

// The largest value that a kernel stores is what it is for.
static const Node *main_node(const Step *step) {
  if (step->jobs.count > 0)
    return main_node(step->jobs.items[0]);
  if (step->call)
    return step->call->node;
  const Node *main = step->kernel->members.items[0];
  int64_t most = 0;
  EACH (buffer, step->kernel->writes)
    if (buffer->node && buffer->bytes >= most) {
      main = buffer->node;
      most = buffer->bytes;
    }
  return main;
}

const char *step_label(Arena *arena, const Step *step) {
  const char *label = node_label(arena, main_node(step));
  return step->jobs.count > 0 ? arena_printf(arena, "%s_and_%d_more", label, step->jobs.count - 1) : label;
}

const char *step_source(Arena *arena, const Step *step) {
  Span span = main_node(step)->origin.span;
  return span.source ? span_place(arena, span) : "";
}

static void list_operations(const Step *step, bool *listed, Writer *list) {
  EACH (job, step->jobs)
    list_operations(job, listed, list);
  const Kernel *kernel = step->kernel ? step->kernel : step->epilogue;
  ScalarList scalars = kernel ? kernel->scalars : (ScalarList){0};
  if (step->call)
    write_text(list, "%s",
               op_table[step_product(step) ? step_product(step)->problem.op : step->call->node->op].name);
  EACH (scalar, scalars)
    if ((scalar->kind == SCALAR_APPLY || scalar->kind == SCALAR_REDUCTION) && !listed[scalar->op]) {
      listed[scalar->op] = true;
      write_text(list, "%s%s", list->length ? ", " : "", op_table[scalar->op].name);
    }
}

const char *step_operations(Arena *arena, const Step *step) {
  bool listed[OP_COUNT] = {false};
  Writer list = {.arena = arena};
  list_operations(step, listed, &list);
  return list.length ? written(&list) : "copy";
}

static const char *step_shapes(Arena *arena, const Step *step) {
  if (step->jobs.count > 0)
    return arena_printf(arena, "%d kernels", step->jobs.count);
  const Node *node = step->call ? step->call->node : main_node(step);
  Writer shapes = {.arena = arena};
  for (int at = 0; (step->call || node_kind(node) == KIND_REDUCTION) && at < node->operand_count; at++)
    if (node->operands[at]->op != OP_ABSENT)
      write_text(&shapes, "%s%s", shapes.length ? ", " : "", shape_text(arena, node->operands[at]->shape));
  write_text(&shapes, "%s%s", shapes.length ? " -> " : "", shape_text(arena, node->shape));
  return written(&shapes);
}

const char *step_summary(Arena *arena, const Step *step) {
  static const char *const phases[] = {
      [PHASE_FORWARD] = "", [PHASE_BACKWARD] = " reversed", [PHASE_UPDATE] = " update"};
  return arena_printf(arena, "%s%s %s: %s", step_source(arena, step), phases[main_node(step)->origin.phase],
                      step_shapes(arena, step), step_operations(arena, step));
}

// A state that is assigned is also read.
double step_bytes(const Step *step) {
  double bytes = 0;
  EACH (job, step->jobs)
    bytes += step_bytes(job);
  for (int at = 0; step->jobs.count == 0 && at < step->buffers.count; at++) {
    const Buffer *buffer = step->buffers.items[at];
    bool is_assigned =
        !step->call && at >= step->kernel->reads.count && buffer->state && buffer->region != REGION_PREPARED;
    bytes += buffer->is_workspace ? 0 : (double)buffer->bytes * (is_assigned ? 2 : 1);
  }
  return bytes;
}

double step_flops(const Step *step) {
  double flops = step->call ? step->call->flops : 0;
  EACH (job, step->jobs)
    flops += step_flops(job);
  ScalarList scalars = step->kernel ? step->kernel->scalars : (ScalarList){0};
  EACH (scalar, scalars)
    if (scalar->kind == SCALAR_APPLY && scalar->type == TYPE_FLOAT)
      flops += (double)domain_count(&step->kernel->domain);
  return flops;
}
