#include "front/builtins.h"

#include <assert.h>
#include <string.h>

#include "front/parse.h"

const Builtin *const builtin_tables[] = {elementwise_builtins,
                                         reduction_builtins,
                                         shape_builtins,
                                         resampling_builtins,
                                         source_builtins,
                                         product_builtins,
                                         convolution_builtins,
                                         norm_builtins,
                                         sequence_builtins,
                                         training_builtins,
                                         NULL};

// A signature is read by the parser, so that a built-in is called as a block is.
static Value declare(Tracer *tracer, const Builtin *builtin) {
  Source *source = NEW(tracer->arena, Source);
  const char *text = arena_printf(tracer->arena, "block %s {}", builtin->signature);
  *source = (Source){"<built-in>", text, strlen(text)};
  SyntaxList items;
  parse_source(tracer->arena, tracer->diagnostics, source, &items);
  assert(items.count == 1);
  return function_value(tracer->arena, items.items[0], builtin);
}

void define_builtins(Tracer *tracer) {
  for (const Builtin *const *table = builtin_tables; *table; table++)
    for (const Builtin *builtin = *table; builtin->signature; builtin++) {
      Value value = declare(tracer, builtin);
      scope_define_builtin(&tracer->scope, value.function->definition->text, value);
    }
}

const Function *find_optimizer(Tracer *tracer, const Syntax *call) {
  Words names = {0};
  for (const Builtin *builtin = optimizer_builtins; builtin->signature; builtin++) {
    const Function *function = declare(tracer, builtin).function;
    if (strcmp(function->definition->text, call->text) == 0)
      return function;
    PUSH(tracer->arena, names, function->definition->text);
  }
  fail(tracer, call->span, "unknown optimizer `%s`: there are %s%s", call->text,
       join_words(tracer->arena, names, "and"), suggestion(tracer->arena, call->text, names));
}
