// What only the CPU's plans do, against a plan that does none of it.
#include <math.h>

#include "e2e/compare.h"

TEST(cpu_kernels, equal_the_plain_ones) {
  LoadedNet *net = load_sample("cpu_kernels", (Target){.precision = PRECISION_F32}, &(Random){1});
  Target plain = {.precision = PRECISION_F64, .unoptimized = true};
  expect_same_programs(net, load_sample("cpu_kernels", plain, &(Random){1}), 5e-5);
}

// The gradient of a strided convolution runs in phases; conv_transpose is one.
TEST(cpu_kernels, joined_groups_keep_nan_and_infinity_to_themselves) {
  const char *text = "net joined {\n"
                     "  input x: float[2, 32, 20, 20]\n"
                     "  output winograd = conv(x[:, :16], 16, kernel=3, pad=1, groups=4)\n"
                     "  output direct = conv(x, 32, kernel=3, pad=1, groups=8)\n"
                     "  output phases = conv_transpose(x, 32, kernel=4, stride=2, groups=8)\n"
                     "}\n";
  LoadedNet *nets[2];
  for (int plain = 0; plain < 2; plain++)
    nets[plain] = load_net(&(Recipe){.text = text, .target.unoptimized = plain});
  draw_inputs(nets[0], text, &(Random){1});
  net_input(nets[0], "x").values[5 * 400 + 47] = NAN;
  net_input(nets[0], "x").values[42 * 400 + 210] = INFINITY;
  copy_data(nets[0], nets[1]);
  expect_same_program(nets[0], nets[1], NETC_PREDICT, 5e-5);
}

// Equal terms round alike: added one by one, these would be off by 7e-5.
TEST(cpu_kernels, long_sums_keep_their_digits) {
  const char *text = "net sums {\n"
                     "  input x: float[8000, 4]\n"
                     "  output columns = sum(maximum(x, 7.1), axis=0)\n"
                     "}\n";
  LoadedNet *net = load_text(text, PRECISION_F32);
  LoadedNet *exact = load_net(&(Recipe){.text = text, .target = {.precision = PRECISION_F64}});
  if (!net)
    return;
  draw_inputs(exact, text, &(Random){1});
  copy_data(exact, net);
  expect_same_program(net, exact, NETC_PREDICT, 5e-6);
}
