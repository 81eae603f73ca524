#include "emit/program.h"

#include <inttypes.h>

#include "emit/expressions.h"
#include "emit/steps.h"
#include "plan/products.h"

enum { STEPS_IN_A_FUNCTION = 24 }; // compilers are slow on long functions

typedef struct {
  Arena *arena;
  Writer *out;
  Functions *functions;
  Names names;
  Map declared; // the buffers that the current function has pointers to
  int lane;
} Host;

static const char *pointer_to(Host *host, const Buffer *buffer) {
  static const char *const regions[] = {[REGION_ARENA] = "arena",
                                        [REGION_WEIGHTS] = "weights",
                                        [REGION_PREPARED] = "prepared",
                                        [REGION_INPUT] = "inputs",
                                        [REGION_RESULT] = "results"};
  if (buffer->region == REGION_NUMBER)
    return arena_printf(host->arena, "%s%" PRId64,
                        host->functions->target->device == DEVICE_CUDA ? "(void *)" : "", buffer->offset);
  const char *name = buffer_name(&host->names, buffer);
  void **declared = map_slot(host->arena, &host->declared, &buffer, sizeof buffer);
  if (!*declared)
    write_statement(host->out,
                    buffer_is_callers(buffer) ? "%s%s *%s = run->%s[%" PRId64 "];"
                                              : "%s%s *%s = (void *)(run->%s + %" PRId64 ");",
                    buffer->region == REGION_INPUT ? "const " : "", storage_type(buffer->storage), name,
                    regions[buffer->region], buffer->offset);
  *declared = host;
  return name;
}

static void write_kernel(Host *host, const Step *step) {
  Writer arguments = {.arena = host->arena};
  BufferList parameters = kernel_parameters(host->arena, step->kernel);
  EACH (buffer, parameters)
    write_text(&arguments, ", %s", pointer_to(host, buffer));
  const char *function = kernel_function(host->functions, step, &host->names);
  if (host->functions->target->device == DEVICE_CUDA)
    write_statement(host->out, "NETC_LAUNCH(run, %s, %" PRId64 ", 1, 256%s);", function,
                    step->kernel->grid.blocks, written(&arguments));
  else
    write_statement(host->out, "%s(run%s);", function, written(&arguments));
}

static void write_bundle(Host *host, const Step *step) {
  int64_t blocks = 0;
  EACH (job, step->jobs)
    blocks += job->kernel->grid.blocks;
  write_statement(host->out,
                  "NETC_LAUNCH(run, %s, %" PRId64 ", 1, 256, run->weights, run->prepared, run->arena);",
                  bundle_function(host->functions, step, &host->names), blocks);
}

static void add_tensors(Host *host, Writer *list, const Access *accesses, int count, bool skips_absent) {
  for (const Access *access = accesses; access < accesses + count; access++) {
    if (!access->buffer && skips_absent)
      continue;
    write_text(list, "%s%s", list->length ? ", " : "",
               access->buffer ? pointer_to(host, access->buffer) : "NULL");
    if (access->offset)
      write_text(list, " + %" PRId64, access->offset);
  }
}

static const char *epilogue_field(Host *host, const Step *step) {
  Writer buffers = {.arena = host->arena};
  BufferList parameters = kernel_parameters(host->arena, step->epilogue);
  EACH (buffer, parameters)
    write_text(&buffers, "%s%s%s", buffer_at ? ", " : "", buffer->region == REGION_NUMBER ? "(void *)" : "",
               pointer_to(host, buffer));
  return arena_printf(host->arena, ".epilogue = {%s, (const void *[]){%s}}",
                      epilogue_function(host->functions, step, &host->names), written(&buffers));
}

// The fields of a call's netc_fusion, or NULL where it needs no form of cpu/fused.h.
static const char *fusion_fields(Host *host, const Step *step) {
  const Attributes *attr = &step->call->node->attr;
  Writer fields = {.arena = host->arena};
  if (attr->packed)
    write_text(&fields, ", .packed = true");
  if (step->epilogue)
    write_text(&fields, ", %s", epilogue_field(host, step));
  if (attr->conv.joined && node_is_conv(step->call->node))
    write_text(&fields, ", .joined = %" PRId64, attr->conv.joined);
  return fields.length ? written(&fields) + 2 : NULL;
}

static void write_call(Host *host, const Step *step) {
  const Call *call = step->call;
  bool is_wrapped = call_is_wrapped(call);
  Writer list = {.arena = host->arena};
  add_tensors(host, &list, call->operands, call->operand_count, is_wrapped);
  add_tensors(host, &list, call->results, call->result_count, is_wrapped);
  const char *tensors = call->tensors_type && !is_wrapped
                            ? arena_printf(host->arena, "(%s){%s}", call->tensors_type, written(&list))
                            : written(&list);
  const char *workspace = step->workspace ? pointer_to(host, step->workspace) : "NULL";
  const char *descriptor = call_descriptor(host->functions, step);
  const char *fusion = fusion_fields(host, step);
  if (fusion) {
    need_header(host->functions, "cpu/fused.h");
    write_statement(host->out, "netc_fused_%s(run, &%s, %s, %s, (netc_fusion){%s});",
                    op_table[call->node->op].name, descriptor, tensors, workspace, fusion);
    return;
  }
  write_statement(host->out, "%s(run, &%s, %s, %s);",
                  is_wrapped ? call_wrapper(host->functions, step) : call->function, descriptor, tensors,
                  workspace);
}

static void write_launch_sharing(Host *host, const Step *step, Gemm grid, const char *arguments) {
  write_statement(host->out,
                  "NETC_LAUNCH_SHARING(run, %s, %" PRId64 ", 1, %" PRId64 ", %" PRId64 ", %" PRId64 ", %s);",
                  template_function(host->functions, step, &host->names), grid.blocks, grid.threads,
                  grid.shared_bytes, grid.cluster, arguments);
}

static void write_product(Host *host, const Step *step) {
  const Gemm *gemm = &step_product(step)->gemm;
  Writer list = {.arena = host->arena};
  for (int at = 0; at < 2; at++) {
    Writer operand = {.arena = host->arena};
    add_tensors(host, &operand, &step->call->operands[at], 1, false);
    write_text(&list, "%s", at ? ", " : "");
    if (gemm->maps[at])
      write_text(&list, "netc_tensor_map(run, &(const netc_map_shape){%s}, %s)", gemm->maps[at],
                 written(&operand));
    else
      write_text(&list, "%s", written(&operand));
  }
  BufferList parameters = kernel_parameters(host->arena, step->kernel);
  EACH (buffer, parameters)
    write_text(&list, ", %s", pointer_to(host, buffer));
  write_launch_sharing(host, step, *gemm, written(&list));
}

static void write_kernel_call(Host *host, const Step *step) {
  const Call *call = step->call;
  Writer list = {.arena = host->arena};
  add_tensors(host, &list, call->operands, call->operand_count, true);
  add_tensors(host, &list, call->results, call->result_count, true);
  write_launch_sharing(
      host, step,
      (Gemm){.blocks = call->blocks, .threads = call->threads, .shared_bytes = call->shared_bytes},
      written(&list));
}

static void write_work(Host *host, const Step *step) {
  if (!step->call)
    (step->kernel ? write_kernel : write_bundle)(host, step);
  else
    (step->kernel ? write_product : step->call->threads ? write_kernel_call : write_call)(host, step);
}

static void write_step(Host *host, const Step *step, bool ticks) {
  write_comment(host->out, "%s", step_summary(host->arena, step));
  if (step->lane != host->lane)
    write_line(host->out, "netc_lane(run, %d);", step->lane);
  host->lane = step->lane;
  EACH (awaited, step->awaits)
    write_line(host->out, "netc_await(run, %d);", awaited->mark - 1);
  write_work(host, step);
  if (step->mark)
    write_line(host->out, "netc_signal(run, %d);", step->mark - 1);
  if (ticks)
    write_line(host->out, "netc_tick(run);");
}

static void write_steps(Host *host, StepList steps, int first, bool ticks) {
  host->declared = (Map){0};
  for (int at = first; at < steps.count && at < first + STEPS_IN_A_FUNCTION; at++) {
    if (at > first)
      write_blank_line(host->out);
    write_step(host, steps.items[at], ticks);
  }
}

static void write_step_table(Writer *out, StepList steps, const char *name) {
  Arena *arena = out->arena;
  write_blank_line(out);
  write_open(out, "const netc_step %s[] =", name);
  EACH (step, steps)
    write_statement(out, "{%s, %s, %s, %.6g, %.6g},", text_literal(arena, step_label(arena, step)),
                    text_literal(arena, step_source(arena, step)),
                    text_literal(arena, step_operations(arena, step)), step_bytes(step), step_flops(step));
  write_close(out, ";");
}

void write_routine(Writer *out, Functions *functions, const Routine *routine, const char *name,
                   const char *steps_name) {
  Host host = {.arena = out->arena,
               .out = out,
               .functions = functions,
               .names = {.arena = out->arena, .prefix = functions->names.prefix}};
  StepList steps = routine->steps;
  int parts = steps.count > STEPS_IN_A_FUNCTION ? (int)ceil_div(steps.count, STEPS_IN_A_FUNCTION) : 0;
  for (int part = 0; part < parts; part++) {
    write_blank_line(out);
    write_open(out, "static __attribute__((noinline)) void %s_%d(netc_run *run)", name, part + 1);
    write_steps(&host, steps, part * STEPS_IN_A_FUNCTION, steps_name);
    write_close(out, "");
  }
  write_blank_line(out);
  write_open(out, "void %s(netc_run *run)", name);
  for (int part = 0; part < parts; part++)
    write_line(out, "%s_%d(run);", name, part + 1);
  if (!parts)
    write_steps(&host, steps, 0, steps_name);
  if (steps.count == 0)
    write_line(out, "(void)run;");
  write_close(out, "");
  if (steps_name && steps.count > 0)
    write_step_table(out, steps, steps_name);
}
