#include "front_harness.h"

#include <stdio.h>
#include <string.h>

#include "graph/verify.h"

Traced try_trace(const FrontOptions *options) {
  Diagnostics *diagnostics = diagnostics_create(test_arena);
  Traced traced = {.diagnostics = diagnostics};
  traced.succeeded = trace_file(test_arena, diagnostics, options, &traced.traces);
  CU_ASSERT_EQUAL(traced.succeeded, diagnostics->error_count == 0);
  return traced;
}

const char *sample_net(const char *items, const char *statements) {
  return arena_printf(test_arena,
                      "%s; net sample { input x: float[2, 3]; input image: float[2, 4, 6, 6]; "
                      "input steps: float[2, 5, 3]; input ids: int[2]; output same = x\n%s\n}\n",
                      items, statements);
}

static Traced try_text(const char *text) {
  return try_trace(&(FrontOptions){.path = "sample.net", .text = text, .with_training = true});
}

Traces trace_text(const char *text) {
  Traced traced = try_text(text);
  fputs(diagnostics_text(traced.diagnostics), stdout);
  CU_ASSERT_FATAL(traced.succeeded);
  CU_ASSERT_PTR_NULL(verify_net(traced.traces.net));
  CU_ASSERT_PTR_NULL(verify_graph(traced.traces.inference.graph));
  CU_ASSERT(!traced.traces.training.graph || !verify_graph(traced.traces.training.graph));
  return traced.traces;
}

void expect_error(const char *text, int line, const char *words) {
  const char *errors = diagnostics_text(try_text(text).diagnostics);
  const char *place = arena_printf(test_arena, "sample.net:%d:", line);
  bool is_expected = strncmp(errors, place, strlen(place)) == 0 && strstr(errors, words);
  if (!is_expected)
    printf("\nexpected \"%s\" on line %d, but got:\n%s\n", words, line, errors);
  CU_ASSERT(is_expected);
}

void expect_same_text(const char *actual, const char *expected) {
  if (strcmp(actual, expected) != 0)
    printf("\nexpected: %s\n but got: %s\n", expected, actual);
  CU_ASSERT_STRING_EQUAL(actual, expected);
}
