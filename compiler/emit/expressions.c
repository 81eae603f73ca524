#include "emit/expressions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "plan/index.h"

enum { MAX_INLINE_OPERATIONS = 3 };

// An element of a state that the kernel assigns is named, and so read before anything is stored.
static bool is_atom(const Kernel *kernel, const Scalar *scalar) {
  if (scalar->kind == SCALAR_ELEMENT)
    return !has_buffer(kernel->writes, scalar->operands[0]->buffer);
  return scalar->kind == SCALAR_CONSTANT || scalar->kind == SCALAR_VARIABLE ||
         scalar->kind == SCALAR_ARGUMENT || (scalar->kind == SCALAR_LINEAR && scalar->operand_count == 0) ||
         index_is_displaced(scalar);
}

static bool can_be_inline(const Scalar *scalar) {
  return scalar->kind == SCALAR_LINEAR || scalar->kind == SCALAR_DIGIT || scalar->kind == SCALAR_WITHIN ||
         (scalar->kind == SCALAR_APPLY && scalar->op != OP_CAST && op_table[scalar->op].cost <= 4);
}

// A short expression that is used once stands where it is used.
static bool *choose_inline(Arena *arena, const Kernel *kernel) {
  int *uses = NEW_ARRAY(arena, int, kernel->scalar_count),
      *sizes = NEW_ARRAY(arena, int, kernel->scalar_count);
  bool *is_inline = NEW_ARRAY(arena, bool, kernel->scalar_count);
  EACH (scalar, kernel->scalars)
    for (int at = 0; at < scalar->operand_count; at++)
      uses[scalar->operands[at]->id]++;
  EACH (store, kernel->stores) {
    uses[store.value->id]++;
    uses[store.index->id]++;
  }
  EACH (scalar, kernel->scalars) {
    int size = 1;
    for (int at = 0; at < scalar->operand_count; at++)
      size += sizes[scalar->operands[at]->id];
    bool is_short = uses[scalar->id] == 1 && can_be_inline(scalar) && size <= MAX_INLINE_OPERATIONS;
    is_inline[scalar->id] = is_short || is_atom(kernel, scalar);
    sizes[scalar->id] = is_short ? size : 0;
  }
  return is_inline;
}

Printer start_printer(Writer *out, const Target *target, const Kernel *kernel, Names *names) {
  return (Printer){.arena = out->arena,
                   .out = out,
                   .target = target,
                   .kernel = kernel,
                   .names = names,
                   .spelled = NEW_ARRAY(out->arena, const char *, kernel->scalar_count),
                   .is_inline = choose_inline(out->arena, kernel)};
}

static void add_stores(const Printer *printer, Pass *found, bool in_loop, int pass) {
  EACH (store, printer->kernel->stores)
    if (store.in_loop == in_loop && (!in_loop || store.value->pass == pass)) {
      PUSH(printer->arena, found->stores, store);
      PUSH(printer->arena, found->roots, store.value);
      if (!store.fault)
        PUSH(printer->arena, found->roots, store.index);
    }
}

Pass loop_pass(const Printer *printer, int pass) {
  Pass found = {0};
  add_stores(printer, &found, true, pass);
  EACH (scalar, printer->kernel->scalars)
    if (scalar->kind == SCALAR_REDUCTION && scalar->pass == pass + 1) {
      PUSH(printer->arena, found.reductions, scalar);
      PUSH(printer->arena, found.roots, scalar->operands[0]);
    }
  return found;
}

Pass final_pass(const Printer *printer) {
  Pass found = {0};
  add_stores(printer, &found, false, 0);
  return found;
}

// ---- Parameters

BufferList kernel_parameters(Arena *arena, const Kernel *kernel) {
  BufferList parameters = {0};
  EACH (buffer, kernel->reads)
    PUSH(arena, parameters, buffer);
  EACH (buffer, kernel->writes)
    PUSH(arena, parameters, buffer);
  return parameters;
}

const char *parameter_type(Arena *arena, const Kernel *kernel, const Buffer *buffer) {
  if (buffer->region == REGION_NUMBER)
    return "intptr_t ";
  return arena_printf(arena, "%s%s *", has_buffer(kernel->writes, buffer) ? "" : "const ",
                      storage_type(buffer->storage));
}

const char *parameter_name(const Printer *printer, const Buffer *buffer) {
  if (printer->names)
    return buffer_name(printer->names, buffer);
  const Kernel *kernel = printer->kernel;
  int at = 0;
  while ((at < kernel->reads.count ? kernel->reads.items[at]
                                   : kernel->writes.items[at - kernel->reads.count]) != buffer)
    at++;
  return arena_printf(printer->arena, "p%d", at);
}

const char *parameter_list(const Printer *printer) {
  Writer list = {.arena = printer->arena};
  BufferList parameters = kernel_parameters(printer->arena, printer->kernel);
  EACH (buffer, parameters)
    write_text(&list, "%s%s%s", buffer_at ? ", " : "",
               parameter_type(printer->arena, printer->kernel, buffer), parameter_name(printer, buffer));
  return written(&list);
}

// ---- Expressions

static bool is_cuda(const Printer *printer) {
  return printer->target->device == DEVICE_CUDA;
}

const char *index_type(const Printer *printer) {
  return is_cuda(printer) && !printer->kernel->is_wide ? "unsigned" : "size_t";
}

bool uses_variable(const Printer *printer, Variable variable) {
  EACH (scalar, printer->kernel->scalars)
    if (scalar->kind == SCALAR_VARIABLE && scalar->number == variable)
      return true;
  return false;
}

const char *spell_lane(const Printer *printer) {
  return printer->kernel->sweep.lanes > 1 ? "lane" : "0";
}

// Whether the text has an operator outside any brackets.
static bool is_compound(const char *text) {
  int depth = 0;
  for (const char *at = text; *at; at++) {
    depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    if (*at == ' ' && depth == 0)
      return true;
  }
  return text[0] == '-' || text[0] == '!';
}

static const char *spell_operand(const Printer *printer, const Scalar *scalar) {
  const char *text = spell(printer, scalar);
  return is_compound(text) ? arena_printf(printer->arena, "(%s)", text) : text;
}

static void write_term(Writer *sum, int64_t factor, const char *atom) {
  write_text(sum, "%s", sum->length ? (factor < 0 ? " - " : " + ") : factor < 0 ? "0 - " : "");
  if (!atom)
    write_text(sum, "%lld", llabs(factor));
  else if (llabs(factor) == 1)
    write_text(sum, "%s", atom);
  else
    write_text(sum, "%s * %lld", atom, llabs(factor));
}

static const char *spell_linear(const Printer *printer, const Scalar *linear) {
  Writer sum = {.arena = printer->arena};
  for (int at = linear->operand_count - 1; at >= 0; at--)
    write_term(&sum, linear->factors[at], spell(printer, linear->operands[at]));
  if (linear->number || !linear->operand_count)
    write_term(&sum, linear->number, NULL);
  return written(&sum);
}

static const char *spell_digit(const Printer *printer, const Scalar *digit) {
  Writer text = {.arena = printer->arena};
  write_text(&text, "%s", spell_operand(printer, digit->operands[0]));
  if (digit->number > 1)
    write_text(&text, " / %" PRId64, digit->number);
  if (digit->modulus)
    write_text(&text, " %% %" PRId64, digit->modulus);
  return written(&text);
}

static const char *cast_formula(const Printer *printer, const Scalar *cast) {
  if (cast->type == TYPE_BOOL)
    return "$0 != 0";
  if (cast->type == TYPE_INT && cast->operands[0]->type == TYPE_FLOAT)
    return "netc_to_int($0)";
  return arena_printf(printer->arena, "(%s)$0", value_type(cast->type));
}

static bool chooses_vectors(const Scalar *scalar) {
  return scalar->kind == SCALAR_APPLY && scalar->op == OP_WHERE && scalar->type == TYPE_FLOAT &&
         scalar_varies(scalar, VARIABLE_LANE);
}

bool picks_for_all_lanes(const Scalar *scalar) {
  return chooses_vectors(scalar) && !scalar_varies(scalar->operands[0], VARIABLE_LANE);
}

// In a CPU's vector loop, both sides of a choice are computed before it.
static const char *where_formula(const Printer *printer, const Scalar *where) {
  if (is_cuda(printer) || !chooses_vectors(where))
    return op_table[OP_WHERE].formula;
  return picks_for_all_lanes(where) ? "netc_pick($0, $1, $2, one)" : "netc_where($0, $1, $2)";
}

static const char *spell_apply(const Printer *printer, const Scalar *scalar) {
  const OpInfo *info = &op_table[scalar->op];
  const char *formula = scalar->op == OP_CAST                       ? cast_formula(printer, scalar)
                        : scalar->op == OP_WHERE                    ? where_formula(printer, scalar)
                        : info->integer && scalar->type == TYPE_INT ? info->integer
                                                                    : info->formula;
  bool is_call = strncmp(formula, "netc_", strlen("netc_")) == 0;
  Writer text = {.arena = printer->arena};
  for (const char *mark; (mark = strchr(formula, '$')); formula = mark + 2)
    write_text(&text, "%.*s%s", (int)(mark - formula), formula,
               (is_call ? spell : spell_operand)(printer, scalar->operands[mark[1] - '0']));
  write_text(&text, "%s", formula);
  return written(&text);
}

const char *spell_address(const Printer *printer, const Buffer *buffer, const Scalar *index) {
  const char *name = parameter_name(printer, buffer);
  if (buffer->storage == STORAGE_BIT)
    return arena_printf(printer->arena, "netc_bit_at(%s, %s)", name, spell(printer, index));
  if (index_is_displaced(index))
    return arena_printf(printer->arena, "%s + %s %c %lld", name, spell_operand(printer, index->operands[0]),
                        index->number < 0 ? '-' : '+', llabs(index->number));
  return index->least == 0 && index->most == 0
             ? name
             : arena_printf(printer->arena, "%s + %s", name, spell_operand(printer, index));
}

// Where the guard fails, element 0 stands in: a load that is always made lets the loop be vectorised.
static const char *spell_safe_index(const Printer *printer, const Scalar *read) {
  const Scalar *index = read->operands[0], *guard = read->operands[1];
  if (scalar_is(guard, 1))
    return spell(printer, index);
  return arena_printf(printer->arena, "%s ? %s : 0", spell_operand(printer, guard), spell(printer, index));
}

static const char *spell_read(const Printer *printer, const Scalar *read) {
  Arena *arena = printer->arena;
  const Scalar *guard = read->operands[1];
  if (!is_cuda(printer))
    return arena_printf(arena, "%s%s[%s]", read->kind == SCALAR_PACK ? "&" : "",
                        parameter_name(printer, read->buffer), spell_safe_index(printer, read));
  const char *address = spell_address(printer, read->buffer, read->operands[0]);
  const char *condition = scalar_is(guard, 1) ? "" : arena_printf(arena, ", %s", spell(printer, guard));
  if (read->kind == SCALAR_PACK)
    return arena_printf(arena, "netc_load<%" PRId64 ">(%s%s)", printer->kernel->sweep.lanes, address,
                        condition);
  return arena_printf(arena, "netc_get(%s%s)", address, condition);
}

// Tables are numbered by the first lookup in each.
static int table_number(const Printer *printer, const Scalar *lookup) {
  EACH (scalar, printer->kernel->scalars)
    if (scalar->kind == SCALAR_LOOKUP && scalar->table == lookup->table)
      return scalar_at;
  return -1;
}

static const char *spell_definition(const Printer *printer, const Scalar *scalar) {
  static const char *const variables[] = {
      [VARIABLE_KEPT] = "k", [VARIABLE_LOOP] = "r", [VARIABLE_LANE] = "lane", [VARIABLE_PART] = "part"};
  Arena *arena = printer->arena;
  switch (scalar->kind) {
  case SCALAR_VARIABLE: return variables[scalar->number];
  case SCALAR_LINEAR: return spell_linear(printer, scalar);
  case SCALAR_DIGIT: return spell_digit(printer, scalar);
  case SCALAR_INDEX:
    return arena_printf(arena, "(%s)%s", index_type(printer), spell_operand(printer, scalar->operands[0]));
  case SCALAR_WITHIN:
    return arena_printf(arena, "%s < %" PRId64, spell(printer, scalar->operands[0]), scalar->number);
  case SCALAR_CONSTANT: return number_literal(arena, scalar->type, scalar->value, printer->target);
  case SCALAR_FROM_INDEX:
    return arena_printf(arena, "(int32_t)%s", spell_operand(printer, scalar->operands[0]));
  case SCALAR_ARGUMENT: return arena_printf(arena, "(int32_t)%s", parameter_name(printer, scalar->buffer));
  case SCALAR_LOAD:
  case SCALAR_PACK: return spell_read(printer, scalar);
  case SCALAR_ELEMENT:
    return arena_printf(arena, "%s[%s]", spell(printer, scalar->operands[0]), spell_lane(printer));
  case SCALAR_LOOKUP:
    return arena_printf(arena, "table%d[%s]", table_number(printer, scalar),
                        spell_safe_index(printer, scalar));
  case SCALAR_ROUNDED: return arena_printf(arena, "netc_rounded(%s)", spell(printer, scalar->operands[0]));
  default: return spell_apply(printer, scalar);
  }
}

const char *spell(const Printer *printer, const Scalar *scalar) {
  return printer->spelled[scalar->id] ? printer->spelled[scalar->id] : spell_definition(printer, scalar);
}

// ---- Definitions

const char *new_temporary(Printer *printer, const char *stem) {
  return arena_printf(printer->arena, "%s%d", stem, ++printer->temporaries);
}

static void define(Printer *printer, const Scalar *scalar) {
  const char *definition = spell_definition(printer, scalar), *type, *name;
  if (scalar->kind == SCALAR_PACK) {
    type = is_cuda(printer) ? "auto "
                            : arena_printf(printer->arena, "%s *", storage_type(scalar->buffer->storage));
    name = new_temporary(printer, "in");
  } else {
    type = arena_printf(printer->arena, "%s ",
                        scalar_is_index(scalar) ? index_type(printer) : value_type(scalar->type));
    name = new_temporary(printer, scalar_is_index(scalar) ? "i" : scalar->type == TYPE_BOOL ? "is" : "v");
  }
  write_statement(printer->out, "const %s%s = %s;", type, name, definition);
  printer->spelled[scalar->id] = name;
}

static void define_needs(Printer *printer, const Scalar *scalar, unsigned excluded, bool *visited) {
  if (printer->spelled[scalar->id] || visited[scalar->id])
    return;
  visited[scalar->id] = true;
  for (int at = 0; at < scalar->operand_count; at++)
    define_needs(printer, scalar->operands[at], excluded, visited);
  if (!printer->is_inline[scalar->id] && !(scalar->varies & excluded))
    define(printer, scalar);
}

void define_scalars(Printer *printer, ScalarList roots, unsigned excluded) {
  bool *visited = NEW_ARRAY(printer->arena, bool, printer->kernel->scalar_count);
  EACH (root, roots)
    define_needs(printer, root, excluded, visited);
}

void define_tables(Printer *printer) {
  EACH (scalar, printer->kernel->scalars) {
    if (scalar->kind != SCALAR_LOOKUP || table_number(printer, scalar) != scalar_at)
      continue;
    Writer elements = {.arena = printer->arena};
    for (int64_t at = 0; at < node_count(scalar->table); at++)
      write_text(
          &elements, "%s%s", at ? ", " : "",
          number_literal(printer->arena, scalar->type, scalar->table->attr.table[at], printer->target));
    write_statement(printer->out, "static const %s table%d[] = {%s};", value_type(scalar->type), scalar_at,
                    written(&elements));
  }
}

const char **open_scope(const Printer *printer) {
  return arena_copy(printer->arena, printer->spelled, (size_t)printer->kernel->scalar_count * sizeof(char *));
}

void close_scope(Printer *printer, const char **scope) {
  printer->spelled = scope;
}

const char *reduction_start(const Printer *printer, const Scalar *reduction) {
  double start = reduction_identity(reduction->op, reduction->type);
  return number_literal(printer->arena, reduction->type, start, printer->target);
}

const char *reduction_step(const Printer *printer, const Scalar *reduction, const char *total,
                           const char *term) {
  if (reduction->op == OP_SUM && reduction->type == TYPE_FLOAT)
    return arena_printf(printer->arena, "%s += %s;", total, term);
  const char *function = reduction->op == OP_SUM ? "add" : reduction->op == OP_MIN ? "minimum" : "maximum";
  return arena_printf(printer->arena, "%s = netc_%s%s(%s, %s);", total,
                      reduction->type == TYPE_INT ? "int_" : "", function, total, term);
}
