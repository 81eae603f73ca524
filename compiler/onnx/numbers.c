#include "onnx/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/writer.h"

static Product *new_product(Arena *arena, double factor, int room) {
  Product *product = arena_allocate(arena, sizeof(Product) + (size_t)room * sizeof(const char *));
  product->factor = factor;
  return product;
}

static double factor_of(Number number) {
  return number.product ? number.product->factor : number.value;
}

static int atom_count(Number number) {
  return number.product ? number.product->count : 0;
}

static Number with_product(double value, const Product *product) {
  return (Number){value, product->count > 0 && product->factor != 0 ? product : NULL};
}

Number symbolic(Arena *arena, double value, const char *expression) {
  Product *product = new_product(arena, 1, 1);
  product->atoms[product->count++] = expression;
  return (Number){value, product};
}

int64_t integer_of(Number number) {
  const int64_t limit = INT64_C(1) << 53;
  return fabs(number.value) < (double)limit ? (int64_t)number.value : number.value < 0 ? -limit : limit;
}

static bool same_atoms(Number a, Number b) {
  bool same = atom_count(a) == atom_count(b);
  for (int at = 0; same && at < atom_count(a); at++)
    same = strcmp(a.product->atoms[at], b.product->atoms[at]) == 0;
  return same;
}

bool same_number(Number a, Number b) {
  return factor_of(a) == factor_of(b) && same_atoms(a, b);
}

// Sizes are positive, so only a minus sign leads below zero.
bool is_never_negative(Number number) {
  for (int at = 0; at < atom_count(number); at++)
    if (strchr(number.product->atoms[at], '-'))
      return false;
  return number.value >= 0 && factor_of(number) >= 0;
}

bool is_unwieldy(Number number) {
  enum { LONGEST_TEXT = 2000 };
  size_t length = 0;
  for (int at = 0; at < atom_count(number); at++)
    length += strlen(number.product->atoms[at]);
  return length > LONGEST_TEXT;
}

static int compare_atoms(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static Product *copy_atoms(Arena *arena, double factor, Number a, Number b) {
  Product *product = new_product(arena, factor, atom_count(a) + atom_count(b));
  for (int at = 0; at < atom_count(a); at++)
    product->atoms[product->count++] = a.product->atoms[at];
  for (int at = 0; at < atom_count(b); at++)
    product->atoms[product->count++] = b.product->atoms[at];
  qsort((void *)product->atoms, (size_t)product->count, sizeof(const char *), compare_atoms);
  return product;
}

Number number_product(Arena *arena, Number a, Number b) {
  if (!a.product && !b.product)
    return constant(a.value * b.value);
  return with_product(a.value * b.value, copy_atoms(arena, factor_of(a) * factor_of(b), a, b));
}

Number number_sum(Arena *arena, Number a, Number b) {
  double value = a.value + b.value;
  if (!a.product && !b.product)
    return constant(value);
  if (is_exactly(a, 0) || is_exactly(b, 0))
    return a.product ? a : b;
  if (same_atoms(a, b))
    return with_product(value, copy_atoms(arena, factor_of(a) + factor_of(b), a, constant(1)));
  bool subtracts = factor_of(b) < 0;
  b = subtracts ? number_product(arena, b, constant(-1)) : b;
  return symbolic(arena, value,
                  arena_printf(arena, "(%s %c %s)", number_text(arena, a), subtracts ? '-' : '+',
                               atom_count(b) == 1 && factor_of(b) == 1 ? number_operand(arena, b)
                                                                       : number_text(arena, b)));
}

Number number_difference(Arena *arena, Number a, Number b) {
  return number_sum(arena, a, number_product(arena, b, constant(-1)));
}

bool divide_exactly(Arena *arena, Number a, Number b, Number *quotient) {
  if (b.value == 0 || fmod(factor_of(a), factor_of(b)) != 0)
    return false;
  Product *rest = new_product(arena, factor_of(a) / factor_of(b), atom_count(a));
  int cancelled = 0;
  for (int at = 0; at < atom_count(a); at++)
    if (cancelled < atom_count(b) && strcmp(a.product->atoms[at], b.product->atoms[cancelled]) == 0)
      cancelled++;
    else
      rest->atoms[rest->count++] = a.product->atoms[at];
  if (cancelled == atom_count(b))
    *quotient = with_product(a.value / b.value, rest);
  return cancelled == atom_count(b);
}

Number number_quotient(Arena *arena, Number a, Number b) {
  Number quotient = constant(floor(a.value / b.value));
  if ((!a.product && !b.product) || divide_exactly(arena, a, b, &quotient))
    return quotient;
  return symbolic(arena, quotient.value,
                  arena_printf(arena, "(%s // %s)", number_operand(arena, a), number_operand(arena, b)));
}

const char *float_text(Arena *arena, double value, bool is_single) {
  if (!isfinite(value))
    return isnan(value) ? "(inf - inf)" : value < 0 ? "-inf" : "inf";
  if (value == floor(value) && fabs(value) < 1e9)
    return arena_printf(arena, "%.1f", value);
  for (int digits = 1;; digits++) {
    const char *text = arena_printf(arena, "%.*g", digits, value);
    if (is_single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
      return strpbrk(text, ".e") ? text : arena_printf(arena, "%s.0", text);
  }
}

static const char *factor_text(Arena *arena, double factor) {
  return factor == floor(factor) && fabs(factor) < 0x1p62 ? arena_printf(arena, "%.0f", factor + 0.0)
                                                          : float_text(arena, factor, false);
}

const char *number_text(Arena *arena, Number number) {
  if (!number.product)
    return factor_text(arena, number.value);
  const char *first = number.product->atoms[0];
  bool has_factor = number.product->factor != 1;
  if (!has_factor && number.product->count == 1)
    return *first == '(' ? arena_printf(arena, "%.*s", (int)strlen(first) - 2, first + 1) : first;
  Writer text = {.arena = arena};
  write_text(&text, "%s", has_factor ? factor_text(arena, number.product->factor) : first);
  for (int at = !has_factor; at < number.product->count; at++)
    write_text(&text, " * %s", number.product->atoms[at]);
  return written(&text);
}

const char *number_operand(Arena *arena, Number number) {
  if (atom_count(number) == 1 && factor_of(number) == 1)
    return number.product->atoms[0];
  const char *text = number_text(arena, number);
  return number.product ? arena_printf(arena, "(%s)", text) : text;
}

Shape default_shape(Sizes sizes) {
  Shape shape = {.rank = sizes.rank};
  for (int axis = 0; axis < sizes.rank; axis++)
    shape.dims[axis] = integer_of(sizes.at[axis]);
  return shape;
}

Number sizes_product(Arena *arena, Sizes sizes, int first, int end) {
  Number product = constant(1);
  for (int axis = first; axis < end; axis++)
    product = number_product(arena, product, sizes.at[axis]);
  return product;
}

bool same_sizes(Sizes a, Sizes b) {
  bool same = a.rank == b.rank;
  for (int axis = 0; same && axis < a.rank; axis++)
    same = same_number(a.at[axis], b.at[axis]);
  return same;
}

bool are_constant(Sizes sizes) {
  for (int axis = 0; axis < sizes.rank; axis++)
    if (sizes.at[axis].product)
      return false;
  return true;
}

Sizes sizes_with(Sizes sizes, int axis, Number size) {
  sizes.at[axis] = size;
  return sizes;
}

Sizes sizes_without(Sizes sizes, Axes axes) {
  Sizes result = {0};
  for (int axis = 0; axis < sizes.rank; axis++)
    if (!(axes & AXIS(axis)))
      result.at[result.rank++] = sizes.at[axis];
  return result;
}

const char *sizes_text(Arena *arena, Sizes sizes) {
  Writer text = {.arena = arena};
  for (int axis = 0; axis < sizes.rank; axis++)
    write_text(&text, "%s%s", axis ? ", " : "", number_text(arena, sizes.at[axis]));
  return arena_printf(arena, "[%s]", written(&text));
}
