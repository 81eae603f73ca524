// Keeps docs/language.md and docs/onnx.md in step with the compiler.
#include <stdio.h>
#include <string.h>

#include "driver/files.h"
#include "front/builtins.h"
#include "front_harness.h"
#include "onnx/operators.h"

static const char *read_page(const char *path) {
  const char *page = read_file(test_arena, path, NULL);
  CU_ASSERT_PTR_NOT_NULL_FATAL(page);
  return page;
}

static void expect_mention(const char *page, const char *text) {
  bool is_mentioned = strstr(page, arena_printf(test_arena, "`%s`", text));
  if (!is_mentioned)
    printf("\nthe page lacks `%s`\n", text);
  CU_ASSERT(is_mentioned);
}

TEST(manual, the_snippets_compile) {
  int count = 0;
  for (const char *start = read_page("docs/language.md"); (start = strstr(start, "```net\n")); count++) {
    start += strlen("```net\n");
    trace_text(arena_printf(test_arena, "%.*s", (int)(strstr(start, "```") - start), start));
  }
  CU_ASSERT(count >= 5);
}

TEST(manual, every_builtin_is_listed_with_its_signature) {
  const char *page = read_page("docs/language.md");
  for (const Builtin *const *table = builtin_tables; *table; table++)
    for (const Builtin *builtin = *table; builtin->signature; builtin++)
      expect_mention(page, builtin->signature);
  for (const Builtin *builtin = optimizer_builtins; builtin->signature; builtin++)
    expect_mention(page, builtin->signature);
}

TEST(manual, every_onnx_operator_is_listed) {
  const char *page = read_page("docs/onnx.md");
  for (const Operator *const *table = operator_tables; *table; table++)
    for (const Operator *row = *table; row->name; row++)
      expect_mention(page, row->name);
}
