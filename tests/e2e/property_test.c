// Random nets: the optimised programs equal the unoptimised ones, gradients equal finite differences, and a
// short batch gives what a net of that batch size does.
//
// NETC_FIRST_SEED, NETC_SEEDS and NETC_STATEMENTS choose the nets, and NETC_SHOW_NETS prints them all.
// NETC_SINGLE builds the optimised ones in f32, which has kernels of its own; a kink may then cause a miss.
#include <stdio.h>
#include <stdlib.h>

#include "e2e/random_net.h"
#include "front/front.h"

// Both nets compute in f64, and differ only in the order of their sums.
static const double TOLERANCE = 1e-8, SINGLE_TOLERANCE = 1e-3;

static int setting(const char *name, int otherwise) {
  const char *text = getenv(name);
  return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static LoadedNet *load_plain(const char *text, const char *define) {
  return load_net(&(Recipe){
      .text = text, .defines = {define}, .target = {.precision = PRECISION_F64, .unoptimized = true}});
}

static bool expect_same_rows(LoadedNet *net, LoadedNet *small, netc_program_kind kind) {
  const netc_program *program = &net_description(net)->programs[kind];
  if (program->mixes_rows)
    return true;
  CU_ASSERT_FATAL(try_net(net, kind, net_description(small)->batch) == NETC_OK);
  run_net(small, kind);
  bool same = true;
  for (int slot = 0; slot < program->result_count; slot++) {
    const char *name = program->results[slot].tensor->name;
    Values wanted = net_result(small, name);
    same &= expect_near(name, (Values){net_result(net, name).values, wanted.count}, wanted, TOLERANCE, 1);
  }
  return same;
}

// A net may spell out its batch size in a part that no short batch reaches, and then has no smaller form.
static bool fits_batch(const char *text, int64_t batch) {
  FrontOptions options = {.path = "test.net", .text = text, .batch = batch};
  return trace_file(test_arena, diagnostics_create(test_arena), &options, &(Traces){0});
}

static bool expect_short_batch(LoadedNet *net, const char *text) {
  const netc_net *whole = net_description(net);
  if (whole->batch < 3 || !fits_batch(text, whole->batch - 1) ||
      (whole->programs[NETC_PREDICT].mixes_rows && whole->programs[NETC_EVALUATE].mixes_rows))
    return true;
  LoadedNet *small = load_plain(text, arena_printf(test_arena, "batch=%d", (int)whole->batch - 1));
  copy_data(net, small);
  return expect_same_rows(net, small, NETC_PREDICT) && expect_same_rows(net, small, NETC_EVALUATE);
}

static bool expect_properties(const char *text, Random *random) {
  bool is_single = setting("NETC_SINGLE", 0);
  LoadedNet *net = load_text(text, is_single ? PRECISION_F32 : PRECISION_F64);
  if (!net)
    return true;
  LoadedNet *plain = load_plain(text, NULL);
  draw_inputs(plain, text, random);
  shake_weights(plain, random);
  if (is_single)
    return expect_same_programs(net, plain, SINGLE_TOLERANCE);
  return expect_same_programs(net, plain, TOLERANCE) && expect_gradients(net, random) &&
         expect_short_batch(net, text);
}

TEST(property, random_nets) {
  int first = setting("NETC_FIRST_SEED", 1), shows = setting("NETC_SHOW_NETS", 0);
  for (int seed = first; seed < first + setting("NETC_SEEDS", 2); seed++) {
    Random random = {(uint64_t)seed * 0x9e3779b97f4a7c15U};
    const char *text = random_net(&random, setting("NETC_STATEMENTS", 12));
    if (shows) {
      printf("# seed %d\n%s", seed, text);
      fflush(stdout);
    }
    if (!expect_properties(text, &random) && !shows)
      printf("# seed %d\n%s", seed, text);
  }
}

// No random net has an activation so large that the backward pass computes it again instead of keeping it.
TEST(property, a_recomputed_activation) {
  const char *text = "net large {\n"
                     "  input x: float[6, 1, 512, 512]\n"
                     "  loss x |> conv(16, 1) |> tanh |> conv(2, 1) |> sin\n"
                     "}\n";
  LoadedNet *net = load_text(text, PRECISION_F32);
  if (!net)
    return;
  LoadedNet *plain = load_net(&(Recipe){.text = text, .target = {.unoptimized = true}});
  draw_inputs(plain, text, &(Random){1});
  expect_same_program(net, plain, NETC_GRADIENTS, SINGLE_TOLERANCE);
}
