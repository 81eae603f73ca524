// What faulty files are told, and the limits.
#include <string.h>

#include "front_harness.h"

typedef struct {
  const char *source, *words;
} Fault;

static void expect_faults(const Fault *faults, int count) {
  for (int at = 0; at < count; at++)
    expect_error(sample_net("block unit(x, width) { return dense(x, width) }", faults[at].source), 2,
                 faults[at].words);
}

TEST(front_errors, slips_of_syntax_get_advice) {
  static const Fault faults[] = {
      {"y = 0 < x < 1", "comparisons do not chain"},
      {"y = x ** 2", "write pow(x, y)"},
      {"y = x @ x", "write matmul(a, b)"},
      {"y = x.shape", "write shape(x)"},
      {"// note", "a comment starts with `#`"},
      {"+ x", "put the operator at its end"},
      {"y = x |> relu + 1", "put the pipe in parentheses"},
      {"relu(x)", "a result needs a name"},
      {"input in: float[3]", "which is a keyword"},
      {"y = gelu(x, 'tanh')", "straight double quotes"},
      {"y = gelu(x, \"tanh)", "not closed"},
      {"y =\xc2\xa0x", "no-break space"},
      {"y = \xff", "UTF-8"},
      {"y = 9223372036854775808", "64 bits"},
      {"const a = 1", "outside any net or block"},
      {"return x", "with `output name"},
  };
  expect_faults(faults, COUNT_OF(faults));
}

TEST(front_errors, a_misshapen_statement_is_shown_its_form) {
  static const Fault faults[] = {
      {"loss = mse(x, 0)", "the form is `loss value`"},
      {"loss x; optimizer adam", "the form is `optimizer adam(lr=1e-3)`"},
      {"output x", "the form is `output name = value`"},
      {"input z: float(3)", "the form is `input name: float[sizes]`"},
      {"param w: float[3]", "= first`"},
      {"let y = x", "the form is `name = value`"},
      {"if training { y = x }", "`if` gives a value"},
      {"y = x if training else -x", "`if condition then a else b`"},
      {"x += 1", "a name is bound once"},
      {"y, (h, c) = lstm(steps, 3)", "without brackets"},
      {"y = maxpool(image, (2, 2))", "in square brackets"},
      {"y = x[..., 0]", "write `:` for a whole axis"},
  };
  expect_faults(faults, COUNT_OF(faults));
  expect_error("def f(x):", 1, "the form is `block name(");
  expect_error("batch = 4", 1, "`const name = value`");
}

TEST(front_errors, habits_of_other_frameworks_get_advice) {
  static const Fault faults[] = {
      {"y = dense(x, 3, bias=False)", "did you mean `false`?"},
      {"y = x |> for i in range(3) { relu }", "written `0..n`"},
      {"y = squeeze(x, 1)", "index the axis away"},
      {"y = dense(x, 3, activation=relu)", "as the next stage"},
      {"y = x |> dense(3, 8)", "finds the width of its input"},
      {"layer = dense(8)", "its tensor comes first"},
      {"y = reshape(x, 3, 2)", "`dims` is one list"},
      {"y = max(x, -x)", "write maximum(a, b)"},
      {"y = conv(image, 2, 3, pad=\"valid\")", "0 for no padding"},
      {"loss cross_entropy(ids, x)", "the logits come first"},
      {"loss cross_entropy(image, ids)", "`flatten` or pool"},
      {"loss cross_entropy(image, int(image[:, 0]))", "add `axis=1`"},
      {"input z: float[-1, 3]", "every size is fixed"},
      {"input z: float[batch, 3]", "`const batch = 64`"},
      {"y = later; later = x", "`later` is not bound yet"},
      {"y = image |> batchnorm(4)", "warning: batchnorm: this sets `eps` to 4"},
  };
  expect_faults(faults, COUNT_OF(faults));
}

TEST(front_errors, names_and_arguments_get_the_nearest_match) {
  static const Fault faults[] = {
      {"y = relu(imgae)", "unknown name `imgae`; did you mean `image`?"},
      {"y = x |> rleu", "did you mean `relu`?"},
      {"y = Linear(x, 3)", "did you mean `dense`?"},
      {"y = conv(image, 4, kernel_size=3)", "did you mean `kernel`?"},
      {"y = unit(x, widht=3)", "did you mean `width`?"},
      {"y = conv(image, 4)", "needs its argument `kernel`"},
      {"y = unit(x, 1, 2)", "`unit` takes 2"},
      {"y = x |> dense(x, units=7)", "the pipe already gives `x`"},
      {"y = dense(units=3, x)", "needs a name"},
      {"y = relu(x, name=\"a\")", "has no weights"},
      {"y = x(3)", "cannot be called"},
      {"x = relu(x)", "with a pipe"},
      {"y, h, c = gru(steps, 3)", "3 names for only 2 results"},
      {"y = x * step", "only in an optimizer's `lr`"},
      {"loss x; optimizer adma()", "did you mean `adam`?"},
      {"input z: double[2]", "unknown type `double`"},
  };
  expect_faults(faults, COUNT_OF(faults));
}

TEST(front_errors, wrong_shapes_and_values_are_shown) {
  static const Fault faults[] = {
      {"y = x + steps", "[2, 3] and [2, 5, 3]: on axis -2, 2 and 5 differ"},
      {"y = mean(x, axis=2)", "axis 2 is out of range for shape [2, 3]"},
      {"y = sum(x, axis=[1, -1])", "each axis once"},
      {"y = x[:, 3]", "index 3 is out of range for axis 1"},
      {"y = x[0, 0, 0]", "too many indices"},
      {"y = x[:, 2:2]", "is empty"},
      {"y = x[::-1]", "step is positive"},
      {"y = x[ids]", "use `gather`"},
      {"y = [1][1]", "which has 1 item"},
      {"y = dense(x, 7 / 2)", "not 3.5: `/` always gives a float"},
      {"y = reshape(x, [4, -1])", "has 6 elements"},
      {"y = concat([x, steps])", "same sizes on every axis but 1"},
      {"y = matmul(x, x)", "3 columns, and the second 2 rows"},
      {"y = conv(image, 4, 7)", "spans 7 cells"},
      {"y = conv(image, 4, 3, groups=3)", "3 groups must divide"},
      {"y = conv(image, 4, 3, stride=0)", "`stride` must be a positive"},
      {"y = conv(image, 4, [3])", "a list of 2"},
      {"y = conv_transpose(image, 4, 3, output_pad=1)", "less than the stride"},
      {"y = maxpool(image, 2, pad=2)", "half the kernel"},
      {"y = pad(x, [[3, 0]], mode=\"reflect\")", "too short to reflect"},
      {"y = upsample(image, 2, \"bicubic\")", "\"nearest\" or \"bilinear\""},
      {"y = lstm(x, 3)", "[N, T, F]"},
      {"y = lstm(steps, 4, h0=x)", "of shape [2, 1, 4]"},
      {"y = attention(steps, steps, steps, 2)", "2 heads do not divide"},
      {"y = dense(x, 4, weight=x)", "of shape [4, 3]"},
      {"y = embedding(x, 3, 3)", "must be ints"},
      {"y = tensor([[1], [2, 3]])", "one length at each depth"},
      {"y = dropout(x, 1.5)", "from 0 to 1"},
      {"y = if x > 0 then x else 0", "write where("},
      {"y = 1 // 0", "division by zero"},
      {"y = ids % 0", "division by zero"},
      {"y = 4294967296 * 4294967296", "overflows 64 bits"},
      {"y = ids < 4294967296", "32 bits"},
      {"loss cross_entropy(x, x)", "class numbers, int[2]"},
      {"loss mse(x[:, :1], ids)", "would both be broadcast"},
      {"loss ids over x", "cannot be broadcast to [2]"},
      {"loss batchnorm(x[:1])", "one value a channel"},
      {"loss x; optimizer sgd(0.1, momentum=step)", "known at compile time"},
      {"y = grad(x, ids)", "a float tensor"},
      {"y = grad(grad(gru(steps, 2), steps), steps)", "cannot be reversed again"},
  };
  expect_faults(faults, COUNT_OF(faults));
}

TEST(front_errors, weights_have_one_name_one_shape_and_a_start) {
  static const Fault faults[] = {
      {"fc = dense(x, 3); y = dense(fc, 3, name=\"fc\")", "two weights are named `fc.weight`"},
      {"y = x |> dense(4, name=\"a\") |> dense(4, name=\"a\")", "needs shape [4, 4] here"},
      {"y = (if training then dense(x, 3) else x) |> dense(3); loss y", "which training does not have"},
      {"param w: float[2, 3] = x", "depends on an input"},
  };
  expect_faults(faults, COUNT_OF(faults));
}

TEST(front_errors, a_file_has_one_net_and_defines_a_name_once) {
  expect_error("", 1, "has no `net");
  expect_error("net a { output y = 1 }\nnet b { output y = 1 }", 2, "this is a second");
  expect_error("net a {\noutput y = (1\n}", 3, "`(` is still open");
  expect_error("\nnet a {\noutput y = 1\n", 2, "never closed");
  expect_error(sample_net("const a = 1; block a(x) { return x }", ""), 1, "defined twice");
  expect_error(sample_net("const a = b; const b = 1", ""), 1, "only what is above it");
  expect_error(sample_net("import \"absent.net\"", ""), 1, "cannot read absent.net");
  expect_error(sample_net("block f(x) { y = x }", ""), 1, "without a `return`");
  expect_error(sample_net("block f(a) { return a + ids }", "y = f(x)"), 1, "pass it as an argument");
}

static const char *errors_of(const char *text) {
  return diagnostics_text(try_trace(&(FrontOptions){.path = "a.net", .text = text}).diagnostics);
}

TEST(front_errors, an_error_has_a_caret_and_the_calls_that_led_to_it) {
  expect_same_text(
      errors_of(
          "block add(a, b) { return a + b }\nnet n {\n  output y = ones([2])\n    |> add(ones([3]))\n}"),
      "a.net:1:28: error: `+` cannot combine shapes [2] and [3]: on axis 0, 2 and 3 differ and neither is 1\n"
      "    1 | block add(a, b) { return a + b }\n"
      "      |                            ^\n"
      "a.net:4:8: note: in this call of `add`\n"
      "    4 |     |> add(ones([3]))\n"
      "      |        ^~~\n");
}

static int count_errors(const char *statements) {
  return try_trace(&(FrontOptions){.path = "a.net", .text = sample_net("", statements)})
      .diagnostics->error_count;
}

TEST(front_errors, independent_errors_are_all_reported_and_consequences_are_not) {
  CU_ASSERT_EQUAL(count_errors("a = rleu(x)\nb = a + image\nc = x + image\nd = b * c\ne = x[9]"), 3);
  CU_ASSERT_EQUAL(count_errors("a = * x\nb = x\nc = x x"), 2);
}

static const char *repeated(const char *text, int count) {
  Writer writer = {.arena = test_arena};
  while (count-- > 0)
    write_text(&writer, "%s", text);
  return written(&writer);
}

TEST(front_errors, what_passes_a_limit_is_refused) {
  static const Fault faults[] = {
      {"y = x |> for i in 0..1000001 { sin }", "too many loop turns"},
      {"input big: float[65536, 65536, 65536, 65536]", "too large"},
      {"y = relu(zeros([2147483656]))", "at most 2147483647"},
      {"y = zeros([65536, 1]) + zeros([65536])", "too large"},
      {"y = image[none, none, none, none, none]", "at most 8 axes"},
  };
  expect_faults(faults, COUNT_OF(faults));
  expect_error(sample_net("block f(l) { return l[l[l[l[l[l[l[l[l[abs(abs(f(l)))]]]]]]]]] }", "y = f(x)"), 1,
               "nested over");
  expect_error(sample_net("block f(x) { return f(x) }", "y = f(x)"), 1, "nested over 1000 deep");
  expect_error(sample_net("block f(s) { return s + s }", "y = \"a\" |> for i in 0..99 { f }"), 1,
               "at most 4096 bytes");
  expect_error(sample_net("", arena_printf(test_arena, "y = %s1", repeated("(", 20000))), 2,
               "nested too deeply");
  expect_error(
      sample_net(arena_printf(test_arena, "block f(x) { return %sf(x) }", repeated("-", 100)), "y = f(1)"), 1,
      "nested over");
}

TEST(front_errors, long_sums_and_deep_recursion_are_within_the_limits) {
  trace_text(sample_net("", arena_printf(test_arena, "y = %s1", repeated("1 + ", 20000))));
  trace_text(sample_net("block f(n) { return if n == 1 then 1 else 1 + abs(f(n - 1)) }", "y = f(1000)"));
}
