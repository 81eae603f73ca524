#include "front/value.h"

#include <inttypes.h>
#include <string.h>

#include "support/writer.h"

Value function_value(Arena *arena, const Syntax *definition, const struct Builtin *builtin) {
  Function function = {definition, builtin};
  return (Value){.kind = VALUE_FUNCTION, .function = arena_copy(arena, &function, sizeof function)};
}

Type type_of(Value value) {
  if (value.kind == VALUE_TENSOR)
    return value.tensor->type;
  return value.kind == VALUE_FLOAT ? TYPE_FLOAT : value.kind == VALUE_INT ? TYPE_INT : TYPE_BOOL;
}

Shape shape_of(Value value) {
  return value.kind == VALUE_TENSOR ? value.tensor->shape : SCALAR_SHAPE;
}

Type promoted(Type a, Type b) {
  if (a == TYPE_FLOAT || b == TYPE_FLOAT)
    return TYPE_FLOAT;
  return a == TYPE_BOOL && b == TYPE_BOOL ? TYPE_BOOL : TYPE_INT;
}

static void write_value(Writer *text, Value value);

static void write_list(Writer *text, Value list) {
  enum { LONG_ENOUGH = 60 };
  write_text(text, "[");
  for (int at = 0; at < list.count; at++) {
    if (text->length > LONG_ENOUGH) {
      write_text(text, "%s...", at ? ", " : "");
      break;
    }
    write_text(text, "%s", at ? ", " : "");
    write_value(text, list.items[at]);
  }
  write_text(text, "]");
}

static void write_float(Writer *text, double real) {
  const char *digits = arena_printf(text->arena, "%.9g", real);
  write_text(text, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

static void write_value(Writer *text, Value value) {
  switch (value.kind) {
  case VALUE_FAILED:
  case VALUE_NONE: write_text(text, "none"); break;
  case VALUE_BOOL: write_text(text, "%s", value.integer ? "true" : "false"); break;
  case VALUE_INT: write_text(text, "%" PRId64, value.integer); break;
  case VALUE_FLOAT: write_float(text, value.real); break;
  case VALUE_STRING: write_text(text, "\"%.60s\"", value.string); break;
  case VALUE_LIST:
  case VALUE_RESULTS: write_list(text, value); break;
  case VALUE_TENSOR:
    write_text(text, "%s%s", type_name(value.tensor->type), shape_text(text->arena, value.tensor->shape));
    break;
  case VALUE_FUNCTION:
    write_text(text, "the %s `%s`", value.function->builtin ? "built-in" : "block",
               value.function->definition->text);
    break;
  }
}

const char *describe(Arena *arena, Value value) {
  Writer text = {.arena = arena};
  write_value(&text, value);
  return written(&text);
}

const char *integer_advice(Value value) {
  if (value.kind == VALUE_FLOAT)
    return ": `/` always gives a float, while `//` and `int(x)` give integers";
  return value.kind == VALUE_TENSOR ? ": it has to be known at compile time" : "";
}
