#include "emit/tables.h"

#include <inttypes.h>

#include "emit/names.h"

const char *program_name(netc_program_kind kind) {
  static const char *const names[] = {[NETC_INIT] = "init",
                                      [NETC_PREDICT] = "predict",
                                      [NETC_EVALUATE] = "evaluate",
                                      [NETC_GRADIENTS] = "gradients",
                                      [NETC_TRAIN] = "train"};
  return names[kind];
}

const char *program_symbol(Arena *arena, const char *what, netc_program_kind kind) {
  return arena_printf(arena, "netc_%s_of_%s", what, program_name(kind));
}

static const char *numbers_text(Arena *arena, const int64_t *numbers, int count) {
  Writer text = {.arena = arena};
  for (int at = 0; at < count; at++)
    write_text(&text, "%s%" PRId64, at ? ", " : "", numbers[at]);
  return count ? written(&text) : "0";
}

static const char *tensor_text(const Plan *plan, Port port) {
  Arena *arena = plan->net->arena;
  const char *real = plan->target->precision == PRECISION_F64 ? "F64" : "F32";
  return arena_printf(arena, "{%s, NETC_TYPE_%s, %d, {%s}, %s}", text_literal(arena, port.name),
                      port.type == TYPE_FLOAT ? real
                      : port.type == TYPE_INT ? "I32"
                                              : "U8",
                      port.shape.rank, numbers_text(arena, port.shape.dims, port.shape.rank),
                      port.batched ? "true" : "false");
}

// C has no empty arrays: these write nothing for an empty table, and return what stands for it.
static const char *open_table(Writer *out, const char *type, const char *name, int count) {
  if (count == 0)
    return "NULL";
  write_blank_line(out);
  write_open(out, "static const %s %s[] =", type, name);
  return name;
}

static void close_table(Writer *out, int count) {
  if (count > 0)
    write_close(out, ";");
}

static const char *write_tensors(Writer *out, const Plan *plan, PortList ports, const char *name) {
  name = open_table(out, "netc_tensor", name, ports.count);
  EACH (port, ports)
    write_statement(out, "%s,", tensor_text(plan, port));
  close_table(out, ports.count);
  return name;
}

static const char *write_ports(Writer *out, const char *tensors, const int64_t *staging, int count,
                               const char *name) {
  name = open_table(out, "netc_port", name, count);
  for (int slot = 0; slot < count; slot++)
    write_line(out, "{&%s[%d], %s, %" PRId64 "},", tensors, slot, staging[slot] >= 0 ? "true" : "false",
               max64(staging[slot], 0));
  close_table(out, count);
  return name;
}

static const char *write_texts(Writer *out, const char *const *texts, int count, const char *name) {
  name = open_table(out, "char *const", name, count);
  for (int at = 0; at < count; at++)
    write_line(out, "%s,", text_literal(out->arena, texts[at]));
  close_table(out, count);
  return name;
}

static const char *write_states(Writer *out, const Plan *plan, int *count) {
  LIST(const State *) states = {0};
  for (Role role = ROLE_WEIGHT; role <= ROLE_OPTIMIZER; role++)
    EACH (state, plan->net->states)
      if (state->role == role)
        PUSH(out->arena, states, state);
  const char *name = open_table(out, "netc_state", "states", states.count);
  EACH (state, states)
    write_statement(
        out, "{%s, %s, %" PRId64 ", {%s}},",
        tensor_text(plan, (Port){.name = state->name, .type = state->type, .shape = state->shape}),
        state->role == ROLE_WEIGHT ? "true" : "false", plan->state_offsets[state->slot],
        numbers_text(out->arena, plan->state_strides[state->slot], state->shape.rank));
  close_table(out, states.count);
  *count = states.count;
  return name;
}

// Writes a program's tables, and returns its initialiser.
static const char *write_program(Writer *out, const Plan *plan, netc_program_kind kind) {
  Arena *arena = out->arena;
  const Program *program = &plan->net->programs[kind];
  const ProgramPlan *planned = plan->programs[kind];
  const char *name = program_name(kind);
  const char *tensors =
      write_tensors(out, plan, program->results, arena_printf(arena, "tensors_of_%s", name));
  const char *inputs = write_ports(out, "inputs", planned->input_staging, plan->net->inputs.count,
                                   arena_printf(arena, "inputs_of_%s", name));
  const char *results = write_ports(out, tensors, planned->result_staging, program->results.count,
                                    arena_printf(arena, "results_of_%s", name));
  int steps = planned->execute.steps.count;
  return arena_printf(arena,
                      "{.prepare = %s, .execute = %s, .inputs = %s, .results = %s, .result_count = %d, "
                      ".steps = %s, .step_count = %d, .mixes_rows = %s, .scales_loss = %s}",
                      planned->prepare.steps.count ? program_symbol(arena, "prepare", kind) : "NULL",
                      program_symbol(arena, "execute", kind), inputs, results, program->results.count,
                      steps ? program_symbol(arena, "steps", kind) : "NULL", steps,
                      text_literal(arena, program->mixes_rows), program->scales_loss ? "true" : "false");
}

void write_tables(Writer *out, const Plan *plan) {
  static const char *const kinds[] = {[NETC_INIT] = "INIT",
                                      [NETC_PREDICT] = "PREDICT",
                                      [NETC_EVALUATE] = "EVALUATE",
                                      [NETC_GRADIENTS] = "GRADIENTS",
                                      [NETC_TRAIN] = "TRAIN"};
  Arena *arena = out->arena;
  const Net *net = plan->net;
  const Target *target = plan->target;
  int state_count = 0;
  const char *inputs = write_tensors(out, plan, net->inputs, "inputs"),
             *states = write_states(out, plan, &state_count);
  const char *metrics = write_texts(out, net->metrics.items, net->metrics.count, "metrics");
  const char *faults = write_texts(out, net->faults.items, net->faults.count, "faults");
  const char *programs[NETC_PROGRAM_COUNT] = {0};
  for (int kind = 0; kind < NETC_PROGRAM_COUNT; kind++)
    programs[kind] = plan->programs[kind] ? write_program(out, plan, kind) : NULL;

  write_blank_line(out);
  write_open(out, "const netc_net netc_description =");
  write_statement(out, ".name = %s, .target = \"%s\", .precision = \"%s\", .arch = %s,",
                  text_literal(arena, net->name), device_name(target->device),
                  precision_name(target->precision), text_literal(arena, target->arch ? target->arch : ""));
  write_statement(out,
                  ".batch = %" PRId64 ", .inputs = %s, .input_count = %d, .states = %s, .state_count = %d,",
                  net->batch, inputs, net->inputs.count, states, state_count);
  write_statement(out,
                  ".weights_bytes = %" PRId64 ", .prepared_bytes = %" PRId64 ", .arena_bytes = %" PRId64
                  ", .state_bytes = %" PRId64 ",",
                  plan->weights_bytes, plan->prepared_bytes, plan->arena_bytes, plan->state_bytes);
  write_statement(out, ".metrics = %s, .metric_count = %d, .faults = %s,", metrics, net->metrics.count,
                  faults);
  for (int kind = 0; kind < NETC_PROGRAM_COUNT; kind++)
    if (programs[kind])
      write_statement(out, ".programs[NETC_%s] = %s,", kinds[kind], programs[kind]);
  write_close(out, ";");
}
