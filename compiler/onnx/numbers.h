// Numbers that are known at import but may depend on symbolic sizes, and the shapes made of them.
#ifndef ONNX_NUMBERS_H
#define ONNX_NUMBERS_H

#include "graph/shape.h"

// A factor times expressions in .net. Keeping products apart lets sizes cancel, as in a reshape.
typedef struct {
  double factor;
  int count;
  const char *atoms[];
} Product;

typedef struct {
  double value;           // where every symbol has its default
  const Product *product; // NULL for a constant
} Number;

static inline Number constant(double value) {
  return (Number){value, NULL};
}

static inline bool is_exactly(Number number, double value) {
  return !number.product && number.value == value;
}

// The expression is a name, a call, or wholly in parentheses.
Number symbolic(Arena *arena, double value, const char *expression);

int64_t integer_of(Number number); // it saturates
bool same_number(Number a, Number b);
bool is_never_negative(Number number); // whatever the symbols are
bool is_unwieldy(Number number);       // whether its text is too long to go on computing with

Number number_sum(Arena *arena, Number a, Number b);
Number number_difference(Arena *arena, Number a, Number b);
Number number_product(Arena *arena, Number a, Number b);
Number number_quotient(Arena *arena, Number a, Number b); // of integers, rounded down

// Returns false unless b divides a whatever the symbols are.
bool divide_exactly(Arena *arena, Number a, Number b, Number *quotient);

// In .net. The first may stand anywhere that an expression can, and the second beside any operator.
const char *number_text(Arena *arena, Number number);
const char *number_operand(Arena *arena, Number number);

// A float literal that reads back as the same double or, if `is_single`, the same float.
const char *float_text(Arena *arena, double value, bool is_single);

typedef struct {
  int rank;
  Number at[MAX_SOURCE_RANK];
} Sizes;

Shape default_shape(Sizes sizes);
Number sizes_product(Arena *arena, Sizes sizes, int first, int end);
bool same_sizes(Sizes a, Sizes b);
bool are_constant(Sizes sizes);
Sizes sizes_with(Sizes sizes, int axis, Number size);
Sizes sizes_without(Sizes sizes, Axes axes);
const char *sizes_text(Arena *arena, Sizes sizes); // "[batch, 3]"

#define SIZES(...) ((Sizes){COUNT_OF(((Number[]){__VA_ARGS__})), {__VA_ARGS__}})

#endif
