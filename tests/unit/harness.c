// Runs the registered tests: all of them, or those whose suite or name is among the arguments. With
// NETC_TEST_PART=2/4 it runs every fourth of those, so that several processes can share the work.
#include "harness.h"

#include <CUnit/Basic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TESTS = 4096 };

Arena *test_arena;

static struct {
  const char *suite, *name;
  void (*body)(void);
} tests[MAX_TESTS];
static int test_count;
static unsigned skipped;
static bool is_skipped;

typedef struct CleanUp {
  void (*function)(void *context);
  void *context;
  struct CleanUp *earlier;
} CleanUp;

static CleanUp *clean_ups;

void register_test(const char *suite, const char *name, void (*body)(void)) {
  tests[test_count].suite = suite;
  tests[test_count].name = name;
  tests[test_count++].body = body;
}

void skip_test(const char *reason) {
  if (!is_skipped)
    printf("skipped %s: %s\n", CU_get_current_test()->pName, reason);
  is_skipped = true;
}

void at_test_end(void (*clean_up)(void *context), void *context) {
  clean_ups = arena_copy(test_arena, &(CleanUp){clean_up, context, clean_ups}, sizeof(CleanUp));
}

void abandon_test(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vprintf(test_arena, format, arguments);
  va_end(arguments);
  CU_assertImplementation(CU_FALSE, __LINE__, message, __FILE__, "", CU_TRUE);
  abort(); // CUnit has jumped out of the test
}

static unsigned failures_before;

static void start_test(void) {
  failures_before = CU_get_number_of_failures();
  is_skipped = false;
  test_arena = arena_create();
}

static void end_test(void) {
  skipped += is_skipped && CU_get_number_of_failures() == failures_before;
  for (; clean_ups; clean_ups = clean_ups->earlier)
    clean_ups->function(clean_ups->context);
  arena_destroy(test_arena);
}

static bool is_chosen(int test, int argc, char **argv) {
  for (int at = 1; at < argc; at++)
    if (strcmp(argv[at], tests[test].suite) == 0 || strcmp(argv[at], tests[test].name) == 0)
      return true;
  return argc == 1;
}

static bool is_in_part(int number) {
  char *part = getenv("NETC_TEST_PART");
  const long which = part ? strtol(part, &part, 10) : 0;
  const long parts = part && *part == '/' ? strtol(part + 1, NULL, 10) : 1;
  return parts < 2 || number % parts == which % parts;
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (CU_initialize_registry() != CUE_SUCCESS)
    return 1;
  int chosen = 0;
  for (int test = 0; test < test_count; test++) {
    if (!is_chosen(test, argc, argv) || !is_in_part(chosen++))
      continue;
    CU_pSuite suite = CU_get_suite(tests[test].suite);
    if (!suite)
      suite = CU_add_suite_with_setup_and_teardown(tests[test].suite, NULL, NULL, start_test, end_test);
    CU_add_test(suite, tests[test].name, tests[test].body);
  }
  CU_basic_set_mode(CU_BRM_NORMAL);
  CU_basic_run_tests();
  unsigned run = CU_get_number_of_tests_run(), failed = CU_get_number_of_tests_failed();
  printf("%u passed, %u failed, %u skipped\n", run - failed - skipped, failed, skipped);
  CU_cleanup_registry();
  return failed || !chosen;
}
