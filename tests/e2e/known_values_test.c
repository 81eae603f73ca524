// Small inputs of kinds on which similar tools have gone wrong, and their right values.
#include <math.h>
#include <string.h>

#include "e2e/compare.h"

// The nets need no data: an input of zeros keeps the compiler from knowing what is computed.
static LoadedNet *run_text(const char *text, Precision precision, netc_program_kind kind) {
  LoadedNet *net = load_text(text, precision);
  if (net)
    run_net(net, kind);
  return net;
}

static void check_mish(Precision precision, double tolerance) {
  LoadedNet *net = run_text("block pairs(x, threshold) {\n"
                            "  y = mish(x, threshold)\n"
                            "  return flatten(concat([y[:, none], grad(y, x)[:, none]]))\n"
                            "}\n"
                            "net known {\n"
                            "  input zero: float[]\n"
                            "  output large = pairs(zero + tensor([25, 100, 5000]), 20)\n"
                            "  output tail = pairs(zero + tensor([-17, -10]), 20)\n"
                            "  output one = pairs(zero + tensor([2, -2, 1]), 1)\n"
                            "  output off = pairs(zero + tensor([2, 200]), 0)\n"
                            "}\n",
                            precision, NETC_PREDICT);
  if (!net)
    return;
  expect_result(net, "large", VALUES(25, 1, 100, 1, 5000, 1), tolerance);
  expect_result(net, "tail", VALUES(-7.03789398e-7, -6.62390007e-7, -4.53988992e-4, -4.08579787e-4),
                tolerance);
  expect_result(net, "one",
                VALUES(1.92805516, 1.08620613, -0.269030083, -0.114058279, 0.865098388, 1.04903622),
                tolerance);
  expect_result(net, "off", VALUES(1.94395896, 1.06931793, 200, 1), tolerance);
}

TEST(known_values, mish_in_f32) {
  check_mish(PRECISION_F32, 1e-6);
}

TEST(known_values, mish_in_f64) {
  check_mish(PRECISION_F64, 1e-8);
}

static double closed_form(int activation, double x, double *slope) {
  double sigmoid = 1 / (1 + exp(-x)), leak = activation == 3 ? 0.5 : 0;
  const double values[] = {sigmoid, tanh(x), x <= 0 ? leak * x : x};
  const double slopes[] = {sigmoid * (1 - sigmoid), 1 - tanh(x) * tanh(x), x <= 0 ? leak : 1};
  *slope = slopes[activation < 2 ? activation : 2];
  return values[activation < 2 ? activation : 2];
}

TEST(known_values, activations_and_their_gradients) {
  LoadedNet *net = load_text(
      "block all(x) { return concat([sigmoid(x[0]), tanh(x[1]), relu(x[2]), relu(x[3], 0.5)], 0) }\n"
      "net known {\n"
      "  input x: float[10]\n"
      "  input seed: float[10]\n"
      "  copies = x * ones([4, 1])\n"
      "  output y = all(copies)\n"
      "  output slope = grad(y, copies, concat([seed, seed, seed, seed], 0))\n"
      "  output poisoned = all(log(-1 - abs(copies[:, :1])))\n"
      "}\n",
      PRECISION_F32);
  if (!net)
    return;
  Values x = VALUES(2, 3, 3, 7, 0, 5, 1.5, 2.5, -2.5, 1.5);
  Values seed = VALUES(2, 1, 2, 0, -2, -1, 1.5, 2.5, -1.5, -2.5);
  set_input(net, "x", x);
  set_input(net, "seed", seed);
  run_net(net, NETC_PREDICT);
  Values y = net_result(net, "y"), gradient = net_result(net, "slope");
  for (int at = 0; at < 40; at++) {
    double slope, value = closed_form(at / 10, x.values[at % 10], &slope);
    CU_ASSERT_DOUBLE_EQUAL(y.values[at], value, 1e-6);
    CU_ASSERT_DOUBLE_EQUAL(gradient.values[at], slope * seed.values[at % 10], 1e-6);
  }
  expect_result(net, "poisoned", VALUES(NAN, NAN, NAN, NAN), 0);
}

TEST(known_values, per_sample_filters_and_a_window_in_padding) {
  LoadedNet *net =
      run_text("net known {\n"
               "  input zero: float[]\n"
               "  x = zero + reshape(tensor([1, 2, 3, 4, 5, 6]), [2, 1, 1, 3])\n"
               "  filters = zero + reshape(tensor([1, 10, 100, 1000]), [2, 1, 1, 1, 2])\n"
               "  output y = dynamic_conv(x, filters)\n"
               "  output by_filters = grad(y, filters)\n"
               "  output by_x = grad(y, x)\n"
               "  output pooled = maxpool(zero + tensor([[[1, 2, 3, 4, 5]]]), 2, 2, pad=1, ceil=true)\n"
               "}\n",
               PRECISION_F32, NETC_PREDICT);
  if (!net)
    return;
  expect_result(net, "y", VALUES(21, 32, 5400, 6500), 0);
  expect_result(net, "by_filters", VALUES(3, 5, 9, 11), 0);
  expect_result(net, "by_x", VALUES(1, 11, 10, 100, 1100, 1000), 0);
  expect_result(net, "pooled", VALUES(1, 3, 5), 0);
}

// Both weights are 1, and the two biases sum to 1.
static void set_unit_weights(LoadedNet *net) {
  const netc_net *description = net_description(net);
  for (int at = 0; at < description->state_count; at++) {
    const char *name = description->states[at].tensor.name;
    if (description->states[at].is_weight)
      write_state(net, name, &(double){strstr(name, "bias") ? 0.5 : 1});
  }
}

TEST(known_values, padding_is_never_read_and_a_sequence_may_be_empty) {
  LoadedNet *net =
      load_text("net known {\n"
                "  input x: float[2, 3, 1]\n"
                "  input h0: float[2, 2, 1]\n"
                "  input lengths: int[2]\n"
                "  steps, last = rnn(x, 1, bidirectional=true, lengths=lengths, h0=h0, activation=\"relu\")\n"
                "  output y = transpose(steps, [0, 2, 1])\n"
                "  output h = last\n"
                "  output by_h0 = grad(last, h0)\n"
                "}\n",
                PRECISION_F32);
  if (!net)
    return;
  set_unit_weights(net);
  set_input(net, "x", VALUES(1, 2, NAN, NAN, NAN, NAN));
  set_input(net, "h0", VALUES(0, 0, 7, 7));
  set_input(net, "lengths", VALUES(2, 0));
  run_net(net, NETC_PREDICT);
  expect_result(net, "y", VALUES(2, 5, 0, 5, 3, 0, 0, 0, 0, 0, 0, 0), 0);
  expect_result(net, "h", VALUES(5, 5, 7, 7), 0);
  expect_result(net, "by_h0", VALUES(1, 1, 1, 1), 0);

  set_input(net, "h0", VALUES(7, 7, 7, 7));
  set_input(net, "lengths", VALUES(0, 0));
  run_net(net, NETC_PREDICT);
  expect_result(net, "y", VALUES(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0), 0);
  expect_result(net, "h", VALUES(7, 7, 7, 7), 0);
  expect_result(net, "by_h0", VALUES(1, 1, 1, 1), 0);
}

TEST(known_values, stacked_layers_have_their_weights_and_no_dropout_at_rate_0) {
  LoadedNet *net = load_text("net known {\n"
                             "  input x: float[3, 5, 2]\n"
                             "  output y = rnn(x, 4, layers=2, bidirectional=true, dropout=0)\n"
                             "  loss y\n"
                             "}\n",
                             PRECISION_F32);
  if (!net)
    return;
  const netc_net *description = net_description(net);
  int64_t weights = 0;
  for (int at = 0; at < description->state_count; at++)
    weights += read_state(net, description->states[at].tensor.name).count;
  CU_ASSERT_EQUAL(weights, 176);
  draw_inputs(net, "", &(Random){1});
  run_net(net, NETC_PREDICT);
  Values inferred = net_result(net, "y");
  run_net(net, NETC_GRADIENTS);
  expect_near("y", net_result(net, "y"), inferred, 1e-6, 0);
}

TEST(known_values, running_variance_is_unbiased) {
  LoadedNet *net = run_text("net known {\n"
                            "  input zero: float[]\n"
                            "  output y = batchnorm(zero + tensor([[1], [3]]))\n"
                            "  loss y\n"
                            "  optimizer sgd(0.1)\n"
                            "}\n",
                            PRECISION_F32, NETC_GRADIENTS);
  if (!net)
    return;
  expect_result(net, "y", VALUES(-0.999995, 0.999995), 1e-6);
  run_net(net, NETC_TRAIN);
  expect_values("running_mean", read_state(net, "y.running_mean"), VALUES(0.2), 1e-6);
  expect_values("running_var", read_state(net, "y.running_var"), VALUES(1.1), 1e-6);
}

static void check_thin_convolutions(Precision precision) {
  LoadedNet *net =
      run_text("block total(one, channels) {\n"
               "  x = one * ones([1, channels, 3, 3])\n"
               "  return conv(x, 1, kernel=3, bias=false, weight=x)\n"
               "}\n"
               "net known {\n"
               "  input zero: float[]\n"
               "  output sums = concat([total(zero + 1, 1), total(zero + 1, 3), total(zero + 1, 9)])\n"
               "  x = sums[0, 0] + 3\n"
               "  output twelve = concat([mish(x), grad(mish(x), x)])\n"
               "}\n",
               precision, NETC_PREDICT);
  if (!net)
    return;
  expect_result(net, "sums", VALUES(9, 27, 81), 0);
  expect_result(net, "twelve", VALUES(12, 1), 1e-6);
}

TEST(known_values, channels_need_no_alignment_and_mish_does_not_overflow) {
  for (Precision precision = PRECISION_F32; precision <= PRECISION_F16; precision++)
    check_thin_convolutions(precision);
}

TEST(known_values, adam_leaves_a_weight_without_gradient_in_f16) {
  LoadedNet *net = run_text("net known {\n"
                            "  input zero: float[2, 8]\n"
                            "  param w: float[8, 8] = 0.3\n"
                            "  loss matmul(zero, w)\n"
                            "  optimizer adam(0.1)\n"
                            "}\n",
                            PRECISION_F16, NETC_TRAIN);
  if (!net)
    return;
  Values weight = read_state(net, "w");
  for (int64_t at = 0; at < weight.count; at++)
    CU_ASSERT_EQUAL(weight.values[at], (float)0.3);
}
