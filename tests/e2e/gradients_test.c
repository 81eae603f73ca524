// Every op's gradient against finite differences, in f64.
#include "e2e/compare.h"

static void check_gradients(const char *name) {
  Random random = {1};
  LoadedNet *net = load_sample(name, (Target){.device = test_device(), .precision = PRECISION_F64}, &random);
  if (net)
    expect_gradients(net, &random);
}

TEST(gradients, elementwise) {
  check_gradients("elementwise");
}

TEST(gradients, tensors) {
  check_gradients("tensors");
}

TEST(gradients, convolutions) {
  check_gradients("convolutions");
}

TEST(gradients, sequences) {
  check_gradients("sequences");
}

TEST(gradients, second_order) {
  check_gradients("second_order");
}
