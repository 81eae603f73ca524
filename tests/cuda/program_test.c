// Programs as graphs: lanes, the caller's pointers, the profile, and the choice of engines.
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels.h"
#include "trial.h"
#include "unit/harness.h"

enum { BYTES = RIG_ELEMENTS * sizeof(int32_t) };

static void two_lanes(netc_run *run) {
  char *first = run->arena + BYTES, *side = first + BYTES, *second = side + BYTES;
  launch_reversed_sum(run, run->inputs[0], run->inputs[0], first);
  netc_tick(run);
  netc_signal(run, 0);
  netc_lane(run, 1);
  netc_await(run, 0);
  launch_reversed_sum(run, first, run->inputs[0], side);
  netc_tick(run);
  netc_signal(run, 1);
  netc_lane(run, 0);
  launch_reversed_sum(run, first, first, second);
  netc_tick(run);
  netc_await(run, 1);
  launch_reversed_sum(run, side, second, run->results[0]);
  netc_tick(run);
}

static int32_t *squares_plus(int32_t offset) {
  int32_t *numbers = arena_allocate(test_arena, BYTES);
  for (int at = 0; at < RIG_ELEMENTS; at++)
    numbers[at] = at % 1000 * (at % 999) + offset;
  return numbers;
}

// What two_lanes makes of x is 3 x + 4 x reversed.
static bool holds_result_for(Rig *rig, const void *result, const int32_t *x) {
  int32_t *found = arena_allocate(test_arena, BYTES);
  bool is_right = !netc_device_copy(&rig->run, found, result, BYTES);
  for (int at = 0; at < RIG_ELEMENTS; at++)
    is_right &= found[at] == 3 * x[at] + 4 * x[RIG_ELEMENTS - 1 - at];
  return is_right;
}

TEST(cuda_program, each_run_has_its_own_pointers) {
  enum { RUNS = 6 };
  Rig *rig = open_rig(two_lanes, NULL);
  char *inputs = rig_allocate(rig, RUNS * BYTES), *results = rig_allocate(rig, RUNS * BYTES);
  for (int at = 0; at < RUNS; at++)
    netc_device_copy(&rig->run, inputs + at * BYTES, squares_plus(at), BYTES);
  for (int at = 0; at < RUNS; at++) {
    rig->input = inputs + at / 2 * BYTES;
    rig->result = results + at * BYTES;
    CU_ASSERT_EQUAL(netc_device_execute(&rig->run, NETC_PREDICT, false), NETC_OK);
  }
  for (int at = 0; at < RUNS; at++)
    CU_ASSERT(holds_result_for(rig, results + at * BYTES, squares_plus(at / 2)));
  close_rig(rig);
}

TEST(cuda_program, profile_times_each_step) {
  Rig *rig = open_rig(two_lanes, NULL);
  rig->input = rig->run.arena;
  rig->result = rig_allocate(rig, BYTES);
  netc_device_copy(&rig->run, rig->run.arena, squares_plus(0), BYTES);
  double milliseconds[RIG_STEPS];
  CU_ASSERT_EQUAL(netc_device_profile(&rig->run, NETC_PREDICT, milliseconds), NETC_OK);
  for (int step = 0; step < RIG_STEPS; step++)
    CU_ASSERT(milliseconds[step] > 0);
  CU_ASSERT(holds_result_for(rig, rig->result, squares_plus(0)));
  close_rig(rig);
}

// The product's operands lie over the staged input, which is free once the first kernel has read it.
static void with_product(netc_run *run) {
  static netc_product product;
  product = make_product(1, 64, 64, 128, 0, 0);
  two_lanes(run);
  netc_narrow *a = (netc_narrow *)run->arena;
  netc_matmul(run, &product, a, a, (netc_narrow *)(run->arena + BYTES), NULL);
}

static void count_contests(void *count, int done, int total) {
  *(int *)count += done < total;
}

// Returns the number of problems that were timed.
static int contests_in_a_run(const char *choices, const char **made) {
  int count = 0;
  Rig *rig = open_rig(with_product,
                      &(netc_options){.on_tuning = count_contests, .context = &count, .choices = choices});
  rig->input = rig->run.arena;
  rig->result = rig_allocate(rig, BYTES);
  netc_device_copy(&rig->run, rig->run.arena, squares_plus(0), BYTES);
  CU_ASSERT_EQUAL(netc_device_execute(&rig->run, NETC_PREDICT, false), NETC_OK);
  CU_ASSERT(holds_result_for(rig, rig->result, squares_plus(0)));
  *made = arena_printf(test_arena, "%s", netc_device_choices(&rig->run));
  close_rig(rig);
  return count;
}

static const char *only_file_in(const char *folder) {
  DIR *listing = opendir(folder);
  if (!listing)
    abandon_test("cannot list %s", folder);
  const char *path = NULL;
  for (const struct dirent *entry; (entry = readdir(listing));)
    if (entry->d_name[0] != '.') {
      CU_ASSERT_PTR_NULL(path);
      path = arena_printf(test_arena, "%s/%s", folder, entry->d_name);
    }
  closedir(listing);
  return path ? path : "";
}

TEST(cuda_program, choices_are_recorded_and_made_again_when_spoilt) {
  char cache[] = "/tmp/netc-tuning-XXXXXX";
  CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(cache));
  setenv("XDG_CACHE_HOME", cache, true);
  unsetenv("NETC_ENGINES");
  const char *first, *again, *folder = arena_printf(test_arena, "%s/netc/tuning", cache);
  CU_ASSERT_EQUAL(contests_in_a_run(NULL, &first), 1);
  CU_ASSERT_EQUAL(contests_in_a_run(NULL, &again), 0);
  CU_ASSERT_STRING_EQUAL(first, again);

  const char *record = only_file_in(folder);
  CU_ASSERT_EQUAL(truncate(record, (off_t)strlen(first) - 3), 0);
  CU_ASSERT_EQUAL(contests_in_a_run(first, &again), 0);
  CU_ASSERT_STRING_EQUAL(first, again);
  CU_ASSERT_EQUAL(contests_in_a_run(NULL, &again), 1);
  CU_ASSERT_EQUAL(contests_in_a_run(NULL, &again), 0);
  CU_ASSERT(!unlink(record) && !rmdir(folder) && !rmdir(arena_printf(test_arena, "%s/netc", cache)) &&
            !rmdir(cache));
}
