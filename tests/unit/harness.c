// Runs the registered tests: all of them, or those whose suite or name is among the arguments.
#include "harness.h"

#include <CUnit/Basic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MAX_TESTS = 4096 };

Arena *test_arena;

static struct {
  const char *suite, *name;
  void (*body)(void);
} tests[MAX_TESTS];
static int test_count;
static unsigned skipped;

void register_test(const char *suite, const char *name, void (*body)(void)) {
  tests[test_count].suite = suite;
  tests[test_count].name = name;
  tests[test_count++].body = body;
}

void skip_test(const char *reason) {
  printf("skipped %s: %s\n", CU_get_current_test()->pName, reason);
  skipped++;
}

static void create_arena(void) {
  test_arena = arena_create();
}

static void destroy_arena(void) {
  arena_destroy(test_arena);
}

static bool is_chosen(int test, int argc, char **argv) {
  for (int at = 1; at < argc; at++)
    if (strcmp(argv[at], tests[test].suite) == 0 || strcmp(argv[at], tests[test].name) == 0)
      return true;
  return argc == 1;
}

int main(int argc, char **argv) {
  if (CU_initialize_registry() != CUE_SUCCESS)
    return 1;
  for (int test = 0; test < test_count; test++) {
    if (!is_chosen(test, argc, argv))
      continue;
    CU_pSuite suite = CU_get_suite(tests[test].suite);
    if (!suite)
      suite =
          CU_add_suite_with_setup_and_teardown(tests[test].suite, NULL, NULL, create_arena, destroy_arena);
    CU_add_test(suite, tests[test].name, tests[test].body);
  }
  CU_basic_set_mode(CU_BRM_NORMAL);
  CU_basic_run_tests();
  unsigned run = CU_get_number_of_tests_run(), failed = CU_get_number_of_tests_failed();
  printf("%u passed, %u failed, %u skipped\n", run - failed - skipped, failed, skipped);
  CU_cleanup_registry();
  return failed || !run;
}
