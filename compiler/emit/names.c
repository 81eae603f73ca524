#include "emit/names.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/writer.h"

enum { MAX_NAME_LENGTH = 60 };

// Of C and C++. Those without an underscore need no mention, since every name here has one.
static const char reserved_words[] =
    " and_eq co_await co_return co_yield const_cast dynamic_cast math_errhandling"
    " not_eq or_eq reinterpret_cast static_assert static_cast thread_local"
    " typeof_unqual xor_eq ";

static bool is_usable(const Names *names, const char *name) {
  const char *last_word = strrchr(name, '_');
  return last_word && strcmp(last_word, "_t") != 0 && !map_find_text(&names->taken, name) &&
         !strstr(reserved_words, arena_printf(names->arena, " %s ", name));
}

// Lower-case words between single underscores. The end of a long text says the most.
static const char *identifier(const Names *names, const char *text) {
  size_t length = 0, skipped = strlen(text) > MAX_NAME_LENGTH ? strlen(text) - MAX_NAME_LENGTH : 0;
  char *name = arena_allocate(names->arena, strlen(text) + 1);
  for (const unsigned char *at = (const unsigned char *)text + skipped; *at; at++)
    if (*at < 128 && isalnum(*at))
      name[length++] = (char)tolower(*at);
    else if (length > 0 && name[length - 1] != '_' && at[1])
      name[length++] = '_';
  for (char *own = name; (own = strstr(own, "netc")); own++)
    own[3] = 'k';
  size_t prefix_length = strlen(names->prefix);
  bool is_prefixed =
      strncmp(name, names->prefix, prefix_length) == 0 && !isalnum((unsigned char)name[prefix_length]);
  if (isalpha((unsigned char)name[0]) && !is_prefixed)
    return name;
  return arena_printf(names->arena, "%s_%s", strcmp(names->prefix, "the") ? "the" : "a", name);
}

const char *fresh_name(Names *names, const char *text) {
  const char *stem = identifier(names, text), *name = stem;
  int **next = (int **)map_text_slot(names->arena, &names->taken, arena_printf(names->arena, "%s#", stem));
  *next = *next ? *next : NEW(names->arena, int);
  while (!is_usable(names, name))
    name = arena_printf(names->arena, "%s_%d", stem, ++**next);
  *map_text_slot(names->arena, &names->taken, name) = names;
  return name;
}

const char *node_label(Arena *arena, const Node *node) {
  if (node->op == OP_ASSIGN)
    return arena_printf(arena, "%s_assign", node->attr.state->name);
  const Node *work = node;
  while (work->op == OP_RESULT || work->op == OP_OPERAND || work->op == OP_STORED ||
         node_is_strided_view(work))
    work = work->operands[0];
  const char *what = node_kind(work) == KIND_SOURCE && work != node ? "copy" : op_table[work->op].name;
  bool says_grad = node->origin.phase == PHASE_BACKWARD && !strstr(what, "grad");
  return arena_printf(arena, "%s%s_%s%s", node->origin.name, says_grad ? "_grad" : "", what,
                      node->attr.parts > 1 ? "_parts" : "");
}

static const char *buffer_label(Arena *arena, const Buffer *buffer) {
  if (!buffer->state)
    return buffer->is_workspace ? arena_printf(arena, "%s_workspace", buffer->node->origin.name)
                                : node_label(arena, buffer->node);
  static const char *const endings[] = {
      [ROLE_WEIGHT] = "", [ROLE_OPTIMIZER] = "", [ROLE_PREPARED] = "_prepared", [ROLE_CONTROL] = "_word"};
  return arena_printf(arena, "%s%s", buffer->state->name, endings[buffer->state->role]);
}

const char *buffer_name(Names *names, const Buffer *buffer) {
  void **slot = map_slot(names->arena, &names->by_buffer, &buffer, sizeof buffer);
  if (!*slot)
    *slot = (void *)fresh_name(names, buffer_label(names->arena, buffer));
  return *slot;
}

const char *storage_type(Storage storage) {
  static const char *const types[] = {[STORAGE_REAL] = "netc_real",
                                      [STORAGE_NARROW] = "netc_narrow",
                                      [STORAGE_INT] = "int32_t",
                                      [STORAGE_BYTE] = "uint8_t",
                                      [STORAGE_BIT] = "netc_bits"};
  return types[storage];
}

const char *value_type(Type type) {
  static const char *const types[] = {
      [TYPE_FLOAT] = "netc_real", [TYPE_INT] = "int32_t", [TYPE_BOOL] = "bool", [TYPE_BYTE] = "uint8_t"};
  return types[type];
}

// The fewest digits that read back as the same number.
static const char *float_literal(Arena *arena, double value, bool is_double) {
  const char *digits = "";
  for (int count = 6; count <= 17; count++) {
    digits = arena_printf(arena, "%.*g", count, value);
    if ((is_double ? strtod(digits, NULL) : strtof(digits, NULL)) == value)
      break;
  }
  return arena_printf(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", is_double ? "" : "f");
}

const char *number_literal(Arena *arena, Type type, double value, const Target *target) {
  if (type == TYPE_BOOL)
    return value != 0 ? "true" : "false";
  if (type != TYPE_FLOAT)
    return value <= INT32_MIN ? "INT32_MIN" : arena_printf(arena, "%d", (int)fmin(value, INT32_MAX));
  bool is_double = target->precision == PRECISION_F64;
  value = is_double ? value : (float)value;
  if (!isfinite(value))
    return isnan(value) ? "(netc_real)NAN" : value > 0 ? "(netc_real)INFINITY" : "-(netc_real)INFINITY";
  return float_literal(arena, value, is_double);
}

const char *text_literal(Arena *arena, const char *text) {
  if (!text)
    return "NULL";
  Writer literal = {.arena = arena};
  const char *quoted = quote_for_c(arena, text);
  for (const char *own; (own = strcasestr(quoted, "netc_")); quoted = own + strlen("netc_"))
    write_text(&literal, "%.*s\\137", (int)(own - quoted + strlen("netc")), quoted);
  write_text(&literal, "%s", quoted);
  return written(&literal);
}
