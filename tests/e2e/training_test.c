// What a training step changes: the optimizers against their formulas, totals, faults and loss scaling.
#include <math.h>
#include <string.h>

#include "e2e/compare.h"

enum { STEPS = 3, WEIGHTS = 4 };

typedef struct {
  double rate, momentum, betas[2], eps, decay, clip;
  bool nesterov, decoupled, spares_vectors;
} Settings;

typedef struct {
  double weights[WEIGHTS], means[WEIGHTS], squares[WEIGHTS];
} Model;

// The first two weights are a matrix and the others a vector. Each one's gradient is its square.
static const char *const CUBES = "net cubes {\n"
                                 "  param matrix: float[1, 2] = tensor([1, -2])\n"
                                 "  param vector: float[2] = tensor([0.5, 3])\n"
                                 "  param unused: float[1, 1] = 4\n"
                                 "  loss sum(pow(matrix, 3) + pow(vector, 3)) / 3\n";

static double direction(const Settings *settings, Model *model, int at, double gradient, int step) {
  const double *betas = settings->betas;
  if (betas[1] == 0) {
    model->means[at] = settings->momentum * model->means[at] + gradient;
    return settings->nesterov ? gradient + settings->momentum * model->means[at] : model->means[at];
  }
  model->means[at] = betas[0] * model->means[at] + (1 - betas[0]) * gradient;
  model->squares[at] = betas[1] * model->squares[at] + (1 - betas[1]) * gradient * gradient;
  double root = sqrt(model->squares[at] / (1 - pow(betas[1], step + 1)));
  return model->means[at] / (1 - pow(betas[0], step + 1)) / (root + settings->eps);
}

static void take_step(const Settings *settings, Model *model, int step) {
  double norm = 0, rate = settings->rate * (1 - (double)step / STEPS);
  for (int at = 0; at < WEIGHTS; at++)
    norm = hypot(norm, pow(model->weights[at], 2));
  for (int at = 0; at < WEIGHTS; at++) {
    double weight = model->weights[at], decay = settings->spares_vectors && at >= 2 ? 0 : settings->decay;
    double gradient = weight * weight * fmin(1, settings->clip / (norm + 1e-6));
    gradient += settings->decoupled ? 0 : decay * weight;
    model->weights[at] -= rate * direction(settings, model, at, gradient, step);
    model->weights[at] -= settings->decoupled ? rate * decay * weight : 0;
  }
}

static void check_optimizer(const char *name, const char *options, Settings settings) {
  LoadedNet *net = load_text(arena_printf(test_arena, "%s  optimizer %s(%g * (1 - step / steps), %s)\n}\n",
                                          CUBES, name, settings.rate, options),
                             PRECISION_F64);
  if (!net)
    return;
  Model model = {.weights = {1, -2, 0.5, 3}};
  write_word(net, NETC_STEPS, STEPS);
  for (int step = 0; step < STEPS; step++) {
    run_net(net, NETC_TRAIN);
    take_step(&settings, &model, step);
  }
  expect_values("matrix", read_state(net, "matrix"), (Values){model.weights, 2}, 1e-12);
  expect_values("vector", read_state(net, "vector"), (Values){model.weights + 2, 2}, 1e-12);
  expect_values("unused", read_state(net, "unused"), VALUES(4), 0);
}

TEST(training, sgd) {
  check_optimizer("sgd", "momentum=0.8, nesterov=true, weight_decay=0.3, clip=2",
                  (Settings){.rate = 0.1, .momentum = 0.8, .nesterov = true, .decay = 0.3, .clip = 2});
}

TEST(training, adam) {
  check_optimizer("adam", "betas=[0.7, 0.9], eps=0.01, weight_decay=0.3",
                  (Settings){.rate = 0.1, .betas = {0.7, 0.9}, .eps = 0.01, .decay = 0.3, .clip = INFINITY});
}

TEST(training, adamw) {
  check_optimizer("adamw", "clip=5, decay_vectors=false",
                  (Settings){.rate = 0.1,
                             .betas = {0.9, 0.999},
                             .eps = 1e-8,
                             .decay = 0.01,
                             .clip = 5,
                             .decoupled = true,
                             .spares_vectors = true});
}

static void expect_fault_changes_nothing(LoadedNet *net, const char *cause) {
  const char *const names[] = {"table.weight", "table.weight:mean", "y.running_mean", "totals"};
  Values before[COUNT_OF(names)];
  for (int at = 0; at < COUNT_OF(names); at++)
    before[at] = read_state(net, names[at]);
  int32_t step = read_word(net, NETC_STEP);
  CU_ASSERT_EQUAL(try_net(net, NETC_TRAIN, 4), NETC_ERROR_FAULT);
  CU_ASSERT_PTR_NOT_NULL(strstr(net_error(net), cause));
  for (int at = 0; at < COUNT_OF(names); at++)
    expect_values(names[at], read_state(net, names[at]), before[at], 0);
  CU_ASSERT_EQUAL(read_word(net, NETC_STEP), step);
}

TEST(training, totals_count_real_rows_and_a_fault_changes_nothing) {
  LoadedNet *net = load_text("const batch = 4\n"
                             "net guarded {\n"
                             "  input id: int[batch]\n"
                             "  input x: float[batch]\n"
                             "  table = embedding(id, 5, 2)\n"
                             "  y = batchnorm(table)\n"
                             "  loss x + 0 * y[:, 0] + (y[:, 1] - stop_grad(y[:, 1])) * id over id\n"
                             "  metric plain = x\n"
                             "  optimizer adam()\n"
                             "}\n",
                             PRECISION_F32);
  if (!net)
    return;
  set_input(net, "id", VALUES(1, 0, 2, 4));
  set_input(net, "x", VALUES(3, 5, 7, 11));
  CU_ASSERT_EQUAL_FATAL(try_net(net, NETC_EVALUATE, 3), NETC_OK);
  expect_result(net, "totals", VALUES(17, 3, 15, 3), 0);
  run_net(net, NETC_TRAIN);
  run_net(net, NETC_TRAIN);
  expect_result(net, "loss", VALUES(61.0 / 7), 1e-6);
  expect_values("totals", read_state(net, "totals"), VALUES(122, 14, 52, 8), 0);

  set_input(net, "id", VALUES(1, 0, 5, 4));
  expect_fault_changes_nothing(net, "embedding");
  set_input(net, "id", VALUES(1, 0, 2, 4));
  set_input(net, "x", VALUES(3, 5, INFINITY, 11));
  expect_fault_changes_nothing(net, "the loss is not finite");
  set_input(net, "x", VALUES(3, INFINITY, 7, 11)); // in a row of weight 0
  run_net(net, NETC_TRAIN);
  CU_ASSERT_EQUAL(read_word(net, NETC_STEP), 3);
}

TEST(training, f16_finds_a_loss_scale_and_skips_a_step_that_overflows) {
  if (test_device() != DEVICE_CUDA) {
    skip_test("only cuda computes in 16 bits");
    return;
  }
  LoadedNet *net = load_text("net scaled {\n"
                             "  input x: float[16, 16]\n"
                             "  input size: float[]\n"
                             "  param w: float[16, 16] = 0\n"
                             "  loss matmul(x + 1, w) * size\n"
                             "  optimizer sgd(1)\n"
                             "}\n",
                             PRECISION_F16);
  if (!net)
    return;
  set_input(net, "size", VALUES(0x1p-24)); // unscaled, the gradient would vanish in f16
  run_net(net, NETC_TRAIN);
  CU_ASSERT_EQUAL(read_state(net, "w").values[0], -0x1p-28);
  int32_t scale = read_word(net, NETC_LOSS_SCALE);
  set_input(net, "size", VALUES(0x1p20));
  run_net(net, NETC_TRAIN);
  CU_ASSERT_EQUAL(read_state(net, "w").values[0], -0x1p-28);
  CU_ASSERT_EQUAL(read_word(net, NETC_LOSS_SCALE), scale - 1);
  CU_ASSERT_EQUAL(read_word(net, NETC_STEP), 2);
  CU_ASSERT_EQUAL(read_word(net, NETC_UPDATES), 1);
}
