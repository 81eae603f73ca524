// Which programs a net gets, where short batches are allowed, what is summed over processes, and the reports.
#include <stdio.h>
#include <string.h>

#include "graph/verify.h"
#include "harness.h"
#include "passes/passes.h"
#include "programs/programs.h"
#include "report/report.h"

static const char *errors;

// The statements start on line 4, and have x [batch, 3] to read.
static Net *try_statements(const char *statements, const Target *target) {
  const char *text = arena_printf(
      test_arena, "const batch = 4\nnet sample {\n  input x: float[batch, 3]\n%s\n}\n", statements);
  Diagnostics *diagnostics = diagnostics_create(test_arena);
  FrontOptions options = {.path = "sample.net", .text = text, .with_training = true};
  Net *net = build_programs(test_arena, diagnostics, &options, target);
  errors = diagnostics_text(diagnostics);
  return net;
}

static Net *build_for(const char *statements, const Target *target) {
  Net *net = try_statements(statements, target);
  if (!net)
    puts(errors);
  CU_ASSERT_FATAL(net && !verify_net(net));
  return net;
}

static Net *build(const char *statements) {
  return build_for(statements, &(Target){0});
}

static bool holds_text(const char *text, const char *part) {
  return text && strstr(text, part);
}

TEST(programs, a_net_has_those_that_its_statements_allow) {
  const Program *plain = build("output y = dense(x, 2)")->programs;
  CU_ASSERT(plain[NETC_PREDICT].graph && !plain[NETC_EVALUATE].graph && !plain[NETC_GRADIENTS].graph);
  const Program *scored = build("loss dense(x, 2)")->programs;
  CU_ASSERT(scored[NETC_EVALUATE].graph && scored[NETC_GRADIENTS].graph && !scored[NETC_TRAIN].graph);
  CU_ASSERT(build("loss dense(x, 2); optimizer adam()")->programs[NETC_TRAIN].graph != NULL);
}

TEST(programs, gradients_are_results_under_the_weights_names) {
  PortList results =
      build("output y = dense(x, 2) |> dense(2, trainable=false); loss y")->programs[NETC_GRADIENTS].results;
  const char *const names[] = {"loss", "y", "grad.y.0.weight", "grad.y.0.bias"};
  CU_ASSERT_EQUAL_FATAL(results.count, COUNT_OF(names));
  EACH (result, results)
    CU_ASSERT_STRING_EQUAL(result.name, names[result_at]);
}

TEST(programs, only_f16_on_cuda_scales_the_loss) {
  const char *statements = "loss dense(x, 2); optimizer sgd(1)";
  Target half = {.device = DEVICE_CUDA, .precision = PRECISION_F16}, brain = half, host = half;
  brain.precision = PRECISION_BF16;
  host.device = DEVICE_CPU;
  CU_ASSERT(build_for(statements, &half)->programs[NETC_TRAIN].scales_loss);
  CU_ASSERT(!build_for(statements, &brain)->programs[NETC_TRAIN].scales_loss);
  CU_ASSERT(!build_for(statements, &host)->programs[NETC_TRAIN].scales_loss);
}

TEST(programs, a_recurrence_is_not_reversed_twice) {
  CU_ASSERT_PTR_NULL(try_statements("y = gru(x[:, :, none], 2)\nloss grad(y, x)", &(Target){0}));
  CU_ASSERT(holds_text(errors, "sample.net:4:") && holds_text(errors, "cannot be reversed again"));
}

TEST(programs, training_that_changes_nothing_gets_a_warning) {
  build("loss argmax(dense(x, 2)) == 1; optimizer sgd(1)");
  CU_ASSERT(holds_text(errors, "sample.net:4:1: warning: training will change nothing: no gradient"));
  build("loss dense(x, 2); optimizer sgd(1)");
  CU_ASSERT_STRING_EQUAL(errors, "");
}

static const char *short_batch_refusal(const char *expression) {
  return build(arena_printf(test_arena, "output y = %s", expression))->programs[NETC_PREDICT].mixes_rows;
}

TEST(rows, stay_apart_when_folded_moved_or_stacked) {
  const char *const expressions[] = {"dense(x, 4) |> batchnorm |> softmax",
                                     "reshape(x, [-1]) * 2",
                                     "x |> transpose([1, 0]) |> softmax(0) |> transpose([1, 0])",
                                     "concat([x, ones([batch, 1])])",
                                     "concat([x, -x], 0)[batch:]",
                                     "x + rand([batch, 3])",
                                     "grad(dense(x, 1), x)",
                                     "grad(sum(x * x), x)",
                                     "reshape(x, [shape(x)[0] * 6 // 2, 1])",
                                     "reshape(x, [int(3 * batch / 3), 3 * batch // batch])",
                                     "concat([x, -x, x], 0)[-2 * batch:batch + batch]",
                                     "if shape(x) == [batch, 3] and shape(x)[1] % 2 then x else -x",
                                     "dense(x, 4)[:, :shape(dense(x, 4, name=\"other\"))[1] - 1]",
                                     "lstm(x[:, :, none], 2)"};
  for (int at = 0; at < COUNT_OF(expressions); at++)
    CU_ASSERT_PTR_NULL(short_batch_refusal(expressions[at]));
}

TEST(rows, mix_when_reduced_picked_or_counted) {
  const char *const expressions[] = {"x - mean(x, 0)",
                                     "x + x[0]",
                                     "x / batch",
                                     "matmul(x, transpose(x, [1, 0]))",
                                     "concat([x[1:], x[:1]], 0)",
                                     "reshape(x, [3, -1]) |> transpose([1, 0])",
                                     "if batch > 3 then x else -x"};
  for (int at = 0; at < COUNT_OF(expressions); at++)
    CU_ASSERT(holds_text(short_batch_refusal(expressions[at]), "'y' "));
}

// Each has the same value at many batch sizes, and another at a batch of 1 or 3.
TEST(rows, mix_when_their_number_is_a_value) {
  const char *const values[] = {"batch % 2",
                                "batch > 1",
                                "batch != 3",
                                "shape(x)[0] != 3",
                                "minimum(batch, 2)",
                                "int(2 / batch >= 2)",
                                "shape(x) == [3, 3]",
                                "\"n\" + batch == \"n3\"",
                                "len([1, 2][:batch])",
                                "sum(ones([2])[:batch])",
                                "shape(x[1:])[0] == 2",
                                "shape(x[:2])[0]",
                                "shape(x[::2])[0] == 1",
                                "shape(concat([x, ones([1, 3])], 0))[0] == 4",
                                "shape(pad(x, [[1, 0], [0, 0]]))[0] == 4",
                                "shape(maxpool(x[none, none], 2, pad=1))[2] == 1",
                                "(3 |> for i in 0..batch { minimum(3 - i) |> maximum(2) })"};
  for (int at = 0; at < COUNT_OF(values); at++) {
    const char *statements = arena_printf(test_arena, "n = %s\noutput y = x * n", values[at]);
    const char *refusal = build(statements)->programs[NETC_PREDICT].mixes_rows;
    CU_ASSERT(holds_text(refusal, "'y' ") && holds_text(refusal, "sample.net:4"));
  }
}

TEST(rows, their_number_spoils_only_what_uses_it) {
  const char *text = "const batch = 4\nconst warmup = 1000 // batch\n"
                     "block unit(x) { y = dense(x, 2); return y, y * (batch % 2) }\n"
                     "net sample {\n  input pairs: float[batch // 2]\n  input x: float[batch, 3]\n"
                     "  a, b = unit(x)\n  output y = a\n  loss b + sum(pairs)\n"
                     "  optimizer sgd(lr = step / warmup)\n}\n";
  FrontOptions options = {.path = "sample.net", .text = text, .with_training = true};
  const Net *net = build_programs(test_arena, diagnostics_create(test_arena), &options, &(Target){0});
  CU_ASSERT_PTR_NOT_NULL_FATAL(net);
  CU_ASSERT_PTR_NULL(net->programs[NETC_PREDICT].mixes_rows);
  CU_ASSERT(holds_text(net->programs[NETC_EVALUATE].mixes_rows, "sample.net:3"));
}

TEST(rows, a_mixed_loss_does_not_stop_prediction) {
  const Program *programs = build("output y = dense(x, 2)\nloss y - mean(y, 0)")->programs;
  CU_ASSERT_PTR_NULL(programs[NETC_PREDICT].mixes_rows);
  CU_ASSERT(holds_text(programs[NETC_EVALUATE].mixes_rows, "sample.net:5"));
}

static NodeList team_sums(const char *statements, bool mpi) {
  Target target = {.mpi = mpi};
  Net *net = build_for(statements, &target);
  optimize_net(net, &target);
  CU_ASSERT_PTR_NULL(verify_net(net));
  NodeList sums = {0};
  EACH (node, net->programs[NETC_TRAIN].graph->nodes)
    if (node->op == OP_ALL_REDUCE)
      PUSH(test_arena, sums, node);
  return sums;
}

TEST(buckets, a_small_net_sums_its_divisor_its_records_and_its_gradients) {
  const char *statements = "loss x |> dense(5) |> batchnorm |> dense(2); optimizer adam(clip=1)";
  CU_ASSERT_EQUAL(team_sums(statements, false).count, 0);
  NodeList sums = team_sums(statements, true);
  CU_ASSERT_EQUAL_FATAL(sums.count, 3);
  CU_ASSERT_EQUAL(node_count(sums.items[2]), 16 + 8 + 8 + 8 + 16 + 8);
}

TEST(buckets, a_full_one_starts_while_the_backward_pass_goes_on) {
  NodeList sums = team_sums("loss x |> for i in 0..4 { dense(2048) |> relu }; optimizer sgd(1)", true);
  CU_ASSERT_EQUAL_FATAL(sums.count, 2 + 3);
  const Node *last = sums.items[4]->operands[0];
  for (int at = 0; at < last->operand_count; at++)
    CU_ASSERT(last->operands[at]->id > sums.items[2]->id);
}

TEST(report, the_table_has_a_line_for_each_layer) {
  Writer out = {.arena = test_arena};
  write_layer_table(&out,
                    build("hidden = dense(x, 1000) |> relu\noutput y = dense(hidden, 2, trainable=false)"));
  CU_ASSERT(holds_text(written(&out), "\nhidden  sample.net:4  [4, 1000]    4,000"));
  CU_ASSERT(holds_text(written(&out), "\nweights  6,002, of which 4,000 are trained\n"));
}

TEST(report, dot_keeps_source_text_as_text) {
  Writer out = {.arena = test_arena};
  write_dot(&out, build("output y = gelu(x, \"tanh\") # \\N &lt;"));
  CU_ASSERT(holds_text(written(&out), "gelu(x, \\\"tanh\\\") # \\\\N &amp;lt;\""));
  CU_ASSERT(holds_text(written(&out), "layer0 -> layer1;\n"));
}
