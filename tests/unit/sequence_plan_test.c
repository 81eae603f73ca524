// Which kernels the plan gives to recurrent layers and attention.
#include "driver/stages.h"
#include "harness.h"
#include "programs/programs.h"

#include <string.h>

static const Target HOPPER = {DEVICE_CUDA, PRECISION_F16, "sm_90a", .compute_capability = 90};
static const Target AMPERE = {DEVICE_CUDA, PRECISION_F16, "sm_80", .compute_capability = 80};

// The plan of a net whose output is `y`, an expression of x [rows, 128, 64].
static const Routine *plan_of(const Target *target, netc_program_kind kind, int rows, const char *y) {
  const char *text =
      arena_printf(test_arena,
                   "block thirds(p) { return attention(p[:, :, :64], p[:, :, 64:128], p[:, :, 128:], 2) }\n"
                   "net sample { input x: float[%d, 128, 64]; output y = %s; loss y; optimizer sgd(1) }",
                   rows, y);
  FrontOptions options = {.path = "sample.net", .text = text, .with_training = true};
  Net *net = build_programs(test_arena, diagnostics_create(test_arena), &options, target);
  CU_ASSERT_FATAL(net != NULL);
  return &optimize_and_plan(net, target)->programs[kind]->execute;
}

static StepList calls_of(const Routine *routine, const char *function) {
  StepList calls = {0};
  EACH (step, routine->steps)
    if (step->call && step->call->function && strcmp(step->call->function, function) == 0)
      PUSH(test_arena, calls, step);
  return calls;
}

static bool scans_with(const Target *target, int rows, const char *y, const char *function) {
  return calls_of(plan_of(target, NETC_PREDICT, rows, y), function).count == 1;
}

TEST(sequence_plan, weights_stay_on_chip_where_they_fit) {
  CU_ASSERT(scans_with(&HOPPER, 4, "gru(x, 200)", "netc_scan_on_chip<NETC_CELL_GRU, 200, 1, true, 0>"));
  CU_ASSERT(scans_with(&HOPPER, 64, "lstm(x, 512)", "netc_scan_on_chip<NETC_CELL_LSTM, 512, 2, true, 0>"));
  CU_ASSERT(scans_with(&HOPPER, 4, "lstm(x, 1000)", "netc_scan_on_chip<NETC_CELL_LSTM, 1000, 1, false, 0>"));
  CU_ASSERT(scans_with(&AMPERE, 4, "rnn(x, 200)", "netc_scan_on_chip<NETC_CELL_TANH, 200, 1, false, 0>"));
  CU_ASSERT(scans_with(&HOPPER, 4, "lstm(x, 1250)", "netc_scan_on_chip<NETC_CELL_LSTM, 1250, 1, false, 1>"));
  CU_ASSERT(scans_with(&HOPPER, 4, "lstm(x, 2048)", "netc_scan"));
  CU_ASSERT(scans_with(&HOPPER, 4096, "lstm(x, 512)", "netc_scan"));
}

TEST(sequence_plan, stacked_layers_overlap_in_inference_alone) {
  const char *stack = "gru(x, 64, layers=2)", *scan = "netc_scan_on_chip<NETC_CELL_GRU, 64, 1, true, 0>";
  StepList parts = calls_of(plan_of(&HOPPER, NETC_PREDICT, 1, stack), scan);
  CU_ASSERT_FATAL(parts.count == 8);
  const Step *last_below = parts.items[3], *first_above = parts.items[4];
  CU_ASSERT(first_above->lane != last_below->lane);
  CU_ASSERT(first_above->finished[last_below->lane] <= parts.items[1]->position);
  CU_ASSERT(calls_of(plan_of(&HOPPER, NETC_TRAIN, 1, stack), scan).count == 2);
}

TEST(sequence_plan, attention_shares_the_joint_projection_and_its_gradient) {
  StepList calls = calls_of(plan_of(&HOPPER, NETC_TRAIN, 4, "thirds(dense(x, 192))"), "netc_attend_grad<32>");
  CU_ASSERT_FATAL(calls.count == 1);
  const Call *call = calls.items[0]->call;
  CU_ASSERT(call->operands[0].buffer == call->operands[1].buffer);
  CU_ASSERT(call->operands[0].buffer == call->operands[2].buffer);
  CU_ASSERT(call->results[0].buffer && !call->results[1].buffer && !call->results[2].buffer);
}
