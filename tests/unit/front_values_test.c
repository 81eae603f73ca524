// What valid files mean: syntax, compile-time values, shapes, and the names of weights.
#include <stdio.h>
#include <string.h>

#include "driver/files.h"
#include "front_harness.h"

typedef struct {
  const char *source, *expected;
} Case;

static const Node *last_output(Traces traces) {
  return traces.inference.outputs.items[traces.inference.outputs.count - 1].value;
}

static const char *number_text(Traces traces) {
  const Node *node = last_output(traces);
  CU_ASSERT_EQUAL(node->op, OP_CONSTANT);
  return arena_printf(test_arena, "%s %g", type_name(node->type), node->attr.value);
}

static Traces trace_output(const char *expression) {
  return trace_text(sample_net("", arena_printf(test_arena, "output y = %s", expression)));
}

TEST(front, numbers_are_computed_at_compile_time) {
  static const Case cases[] = {
      {"1 + 2 * 3 - -4", "int 11"},
      {"7 / 2", "float 3.5"},
      {"-7 // 2", "int -4"},
      {"-7 % 3", "int 2"},
      {"7 % -3", "int -2"},
      {"-7.5 // 2", "float -4"},
      {"-7.5 % 2", "float 0.5"},
      {"20 // 3 // 2", "int 3"},
      {".5 + 1e-1 + 2.", "float 2.6"},
      {"true + true", "int 2"},
      {"not 2 < 1 and 1 == 1.0", "int 1"},
      {"false and 1 // 0", "int 0"},
      {"true or 1 // 0", "int 1"},
      {"if training then 1 // 0 else 5", "int 5"},
      {"int(-2.5) + floor(7)", "int 5"},
      {"floor(-2.5)", "float -3"},
      {"pow(2, 10) + abs(-1)", "int 1025"},
      {"pow(2, -1)", "float 0.5"},
      {"minimum(2, 3.5)", "float 2"},
      {"clamp(9, 0, 8) * where(0, 3, 4)", "int 32"},
      {"4 |> sqrt |> pow(3)", "float 8"},
      {"9007199254740993 > 9007199254740992", "int 1"},
      {"len([1, 2] + [3][1:])", "int 2"},
      {"[5, 6, 7, 8][1::2][-1]", "int 8"},
      {"shape(image)[2:] == [6, 6]", "int 1"},
      {"\"layer\" + 3 == \"layer3\"", "int 1"},
      {"x != none", "int 1"},
      {"1 |> for i in 2..5 { maximum(i) }", "int 4"},
      {"1 |> for i in 3..3 { exp }", "int 1"},
      {"3 |> for f in [float, abs] { f }", "float 3"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++)
    expect_same_text(number_text(trace_output(cases[at].source)), cases[at].expected);
}

TEST(front, operations_give_their_types_and_shapes) {
  static const Case cases[] = {
      {"ids / 2", "float[2]"},
      {"ids // 2 + (x[:, 0] > 0)", "int[2]"},
      {"x[:, none] * steps", "float[2, 5, 3]"},
      {"image[1, ::3, -99:2]", "float[2, 2, 6]"},
      {"where(x > 0, 1, ids[:, none])", "int[2, 3]"},
      {"sum(image > 0, axis=[0, -1], keepdims=true)", "int[1, 4, 6, 1]"},
      {"mean(ids)", "float[]"},
      {"argmax(steps, axis=1)", "int[2, 3]"},
      {"reshape(image, [2, -1, 9])", "float[2, 16, 9]"},
      {"transpose(steps, [-1, 0, 1]) |> unsqueeze(-1) |> flatten", "float[3, 10]"},
      {"concat([ids[:, none], x])", "float[2, 4]"},
      {"pad(steps, [[1, 2], [-1, 0]], mode=\"reflect\")", "float[2, 8, 2]"},
      {"upsample(image, [2, 1.5], mode=\"bilinear\")", "float[2, 4, 12, 9]"},
      {"gather(x, ids[:1, none])", "float[1, 1]"},
      {"take(steps, ids[none], axis=1)", "float[2, 1, 2, 3]"},
      {"expand(ids, [3, 2]) |> flip(0)", "int[3, 2]"},
      {"tensor([[1], [2.5]])", "float[2, 1]"},
      {"matmul(steps, x[0])", "float[2, 5]"},
      {"matmul(x[0], transpose(steps, [0, 2, 1]))", "float[2, 5]"},
      {"matmul(image[:, :1], image[0])", "float[2, 4, 6, 6]"},
      {"maxpool(steps, 2, pad=1, ceil=true)", "float[2, 5, 2]"},
      {"avgpool(image, 3, stride=2, ceil=true)", "float[2, 4, 3, 3]"},
      {"conv(image, 8, kernel=[4, 1], stride=4, pad=\"same\", groups=2)", "float[2, 8, 2, 2]"},
      {"conv_transpose(steps, 1, kernel=3, stride=2, pad=1, output_pad=1)", "float[2, 1, 6]"},
      {"dynamic_conv(image, ones([2, 7, 4, 1, 3]), dilation=2)", "float[2, 7, 6, 2]"},
      {"prod(steps, axis=[1, 2])", "float[2]"},
      {"maxpool(image, 2, stride=1, dilation=[2, 4])", "float[2, 4, 4, 2]"},
      {"embedding(ids, 9, 4)", "float[2, 4]"},
      {"gru(steps, 4, bidirectional=true)", "float[2, 5, 8]"},
      {"attention(steps[:, :2], steps, steps[:, :, :1], 1)", "float[2, 2, 1]"},
      {"cross_entropy(image, int(image[:, 0]), axis=1)", "float[2, 6, 6]"},
      {"grad(sum(steps), x)", "float[2, 3]"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++) {
    const Node *node = last_output(trace_output(cases[at].source));
    expect_same_text(
        arena_printf(test_arena, "%s%s", type_name(node->type), shape_text(test_arena, node->shape)),
        cases[at].expected);
  }
}

TEST(front, statements_continue_over_line_breaks) {
  static const char *const texts[] = {
      "net a\n{\n\n  output y = 1 +\n 2 # three\n\n}",
      "\xef\xbb\xbfnet a {\r\n  output y =\r\n 3\r\n}\r\n",
      "net a { output y = if\n true\n then 3\n else\n 4 }",
      "net a { output y = maximum(\n 1,\n 3,\n ); }",
      "const n = 1 |> for i in 0..\n 4 {\n maximum(i)\n |> abs\n }\nnet a { output y = n }",
      "block two(a,) { return a,\n 3 }; net a { p, q = 1\n # between\n\n |> two\n output y = q }",
  };
  for (int at = 0; at < COUNT_OF(texts); at++)
    expect_same_text(number_text(trace_text(texts[at])), "int 3");
}

TEST(front, a_call_skips_bindings_that_cannot_be_called) {
  const char *text =
      sample_net("const gain = 2; block scaled(a, by=gain * a) { return by }",
                 "gain = 7; scaled = scaled(3); abs = -1; output y = scaled(scaled) + abs(abs)");
  expect_same_text(number_text(trace_text(text)), "int 13");
}

// A frozen weight is marked with a `!`.
static const char *weight_names(const Net *net) {
  Writer names = {.arena = test_arena};
  EACH (state, net->states)
    if (state->role == ROLE_WEIGHT)
      write_text(&names, "%s%s%s", names.length ? " " : "", state->name, state->trained ? "" : "!");
  return written(&names);
}

TEST(front, weights_are_named_as_in_pytorch) {
  static const char blocks[] =
      "block one(x) { return dense(x, 3, bias=false) }; "
      "block two(x) { param gain: float[] = 1; fc = x |> one |> tanh |> one; return fc }";
  static const Case cases[] = {
      {"a = dense(x, 3) |> relu", "a.weight a.bias"},
      {"a = two(x)", "a.gain a.fc.0.weight a.fc.1.weight"},
      {"a = x |> for i in 0..1 { tanh |> one }", "a.0.weight"},
      {"a = x |> for i in 0..0 { one } |> one", "a.weight"},
      {"a = x |> one |> one(name=\"features.3\") |> one", "a.0.weight features.3.weight a.1.weight"},
      {"a = two(x, name=\"\")", "gain fc.0.weight fc.1.weight"},
      {"a = one(x, name=\"twin\"); b = x |> for i in 0..3 { one(name=\"twin\") }", "twin.weight"},
      {"a = two(x, trainable=false)", "a.gain! a.fc.0.weight! a.fc.1.weight!"},
      {"a = one(x, name=\"n\", trainable=false) |> one(name=\"n\")", "n.weight!"},
      {"a = batchnorm(x)", "a.weight a.bias a.running_mean! a.running_var!"},
      {"a, h = rnn(steps, 2)", "a.weight_ih_l0 a.weight_hh_l0 a.bias_ih_l0 a.bias_hh_l0"},
      {"a = dense(x, 2, weight=x)", "a.bias"},
      {"a = dense(x, 3, bias=x[0])", "a.weight"},
      {"a = learned([3]) * learned([1], name=\"b.c\")", "a b.c"},
      {"a = rnn(steps, 2, weights=[x, x[:, 1:], ids, ids])", ""},
      {"loss one(x); metric m = one(x)", "weight m.weight"},
      {"extra = if training then one(x) else x; loss extra", "extra.weight"},
  };
  for (int at = 0; at < COUNT_OF(cases); at++)
    expect_same_text(weight_names(trace_text(sample_net(blocks, cases[at].source)).net), cases[at].expected);
}

TEST(front, only_the_constant_batch_marks_rows) {
  const Net *net = trace_text("const batch = 4; net a { input p: byte[batch]; input q: int[4]; input r: "
                              "float[batch * 1]; output y = p }")
                       .net;
  CU_ASSERT_EQUAL(net->batch, 4);
  CU_ASSERT(net->inputs.items[0].batched && !net->inputs.items[1].batched && !net->inputs.items[2].batched);
}

TEST(front, a_define_replaces_a_constant_before_others_use_it) {
  FrontOptions options = {.path = "a.net",
                          .text = "const a = 1; const b = [0]; const c = a * b[0]; net n { output y = c }"};
  PUSH(test_arena, options.defines, "a=0.5");
  PUSH(test_arena, options.defines, "b=[6 * a]");
  expect_same_text(number_text(try_trace(&options).traces), "float 1.5");
  PUSH(test_arena, options.defines, "d=1");
  CU_ASSERT_FALSE(try_trace(&options).succeeded);
}

TEST(front, imports_are_relative_and_happen_once) {
  static const Case files[] = {
      {"main.net", "import \"parts/a.net\"; import \"./parts/../b.net\"; net n { output y = a + b }"},
      {"parts/a.net", "import \"../b.net\"; const a = 2 * b; net ignored { output y = unknown }"},
      {"b.net", "const b = 1; import \"parts/a.net\""},
  };
  const char *folder = make_private_folder(test_arena, P_tmpdir);
  CU_ASSERT_PTR_NOT_NULL_FATAL(folder);
  for (int at = 0; at < COUNT_OF(files); at++)
    CU_ASSERT(write_file(test_arena, join_path(test_arena, folder, files[at].source), files[at].expected,
                         strlen(files[at].expected)));
  Traced traced = try_trace(&(FrontOptions){.path = join_path(test_arena, folder, "main.net")});
  remove_folder(folder);
  CU_ASSERT_FATAL(traced.succeeded);
  expect_same_text(number_text(traced.traces), "int 3");
}
