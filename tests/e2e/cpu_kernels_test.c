// What only the CPU's plans do, against a plan that does none of it.
#include "e2e/compare.h"

TEST(cpu_kernels, equal_the_plain_ones) {
  LoadedNet *net = load_sample("cpu_kernels", (Target){.precision = PRECISION_F32}, &(Random){1});
  Target plain = {.precision = PRECISION_F64, .unoptimized = true};
  expect_same_programs(net, load_sample("cpu_kernels", plain, &(Random){1}), 5e-5);
}
