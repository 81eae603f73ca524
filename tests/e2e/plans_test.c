// The memory plans of many nets, for both targets. Nothing is compiled, so this needs no GPU.
#include <glob.h>
#include <string.h>

#include "driver/stages.h"
#include "e2e/random_net.h"
#include "plan/verify.h"
#include "programs/programs.h"

static const Target targets[] = {
    {.device = DEVICE_CPU, .arch = "x86-64-v3"},
    {.device = DEVICE_CUDA, .precision = PRECISION_BF16, .arch = "sm_90a", .compute_capability = 90},
    {.device = DEVICE_CUDA,
     .precision = PRECISION_F16,
     .arch = "sm_80",
     .compute_capability = 80,
     .mpi = true},
};

// Returns NULL for a file that has only blocks.
static Plan *plan_for(FrontOptions options, const Target *target) {
  Diagnostics *diagnostics = diagnostics_create(test_arena);
  options.with_training = true;
  Net *net = build_programs(test_arena, diagnostics, &options, target);
  if (!net && !strstr(diagnostics_text(diagnostics), "nothing to compile"))
    abandon_test("%s", diagnostics_text(diagnostics));
  return net ? optimize_and_plan(net, target) : NULL;
}

static void expect_sound(FrontOptions options, const Target *target) {
  const Plan *plan = plan_for(options, target);
  const char *fault = plan ? verify_plan(plan) : NULL;
  if (fault)
    abandon_test("%s for %s: %s", options.text ? options.text : options.path, target->arch, fault);
  CU_PASS();
}

TEST(plans, of_the_examples_have_no_race) {
  glob_t found;
  CU_ASSERT_FATAL(glob("examples/*.net", 0, NULL, &found) == 0);
  for (size_t file = 0; file < found.gl_pathc; file++)
    for (int at = 0; at < COUNT_OF(targets); at++)
      expect_sound((FrontOptions){.path = found.gl_pathv[file]}, &targets[at]);
  globfree(&found);
}

TEST(plans, of_random_nets_have_no_race) {
  Random random = {1};
  for (int at = 0; at < 45; at++)
    expect_sound((FrontOptions){.path = "random.net", .text = random_net(&random, 16)},
                 &targets[at % COUNT_OF(targets)]);
}

static Plan *sample_plan(void) {
  return plan_for((FrontOptions){.path = "tests/e2e/nets/image_model.net"}, &targets[1]);
}

TEST(plans, the_verifier_finds_a_missing_await) {
  Plan *plan = sample_plan();
  EACH (step, plan->programs[NETC_TRAIN]->execute.steps)
    step->awaits.count = 0;
  CU_ASSERT_PTR_NOT_NULL(verify_plan(plan));
}

TEST(plans, the_verifier_finds_shared_bytes) {
  Plan *plan = sample_plan();
  EACH (buffer, plan->programs[NETC_PREDICT]->execute.temporaries)
    buffer->offset = plan->state_bytes;
  const char *fault = verify_plan(plan);
  CU_ASSERT(fault && strstr(fault, "shares bytes"));
}
