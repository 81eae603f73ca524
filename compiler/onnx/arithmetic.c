#include "onnx/arithmetic.h"

#include <math.h>
#include <string.h>

#include "onnx/node.h"
#include "onnx/pieces.h"

enum { MAX_COMPUTED = 128 };

typedef enum {
  ADD,
  SUB,
  MUL,
  DIV,
  FLOOR_DIV,
  MOD,
  EQ,
  NE,
  LT,
  LE,
  GT,
  GE,
  AND,
  OR,
  MINIMUM,
  MAXIMUM,
  POW
} Sign;

static const struct {
  const char *text;
  Precedence precedence;
} signs[] = {
    [ADD] = {"+", BINDS_AS_SUM},
    [SUB] = {"-", BINDS_AS_SUM},
    [MUL] = {"*", BINDS_AS_PRODUCT},
    [DIV] = {"/", BINDS_AS_PRODUCT},
    [FLOOR_DIV] = {"//", BINDS_AS_PRODUCT},
    [MOD] = {"%", BINDS_AS_PRODUCT},
    [EQ] = {"==", BINDS_AS_COMPARISON},
    [NE] = {"!=", BINDS_AS_COMPARISON},
    [LT] = {"<", BINDS_AS_COMPARISON},
    [LE] = {"<=", BINDS_AS_COMPARISON},
    [GT] = {">", BINDS_AS_COMPARISON},
    [GE] = {">=", BINDS_AS_COMPARISON},
    [AND] = {"and", BINDS_AS_AND},
    [OR] = {"or", BINDS_AS_OR},
    [MINIMUM] = {"minimum", BINDS_AS_NAME},
    [MAXIMUM] = {"maximum", BINDS_AS_NAME},
    [POW] = {"pow", BINDS_AS_NAME},
};

static Sign sign_spelled(const char *spelling) {
  Sign sign = ADD;
  while (strcmp(signs[sign].text, spelling) != 0)
    sign++;
  return sign;
}

static double compute_sign(Sign sign, double a, double b) {
  switch (sign) {
  case ADD: return a + b;
  case SUB: return a - b;
  case MUL: return a * b;
  case DIV: return a / b;
  case FLOOR_DIV: return floor(a / b);
  case MOD: return a - b * floor(a / b);
  case EQ: return a == b;
  case NE: return a != b;
  case LT: return a < b;
  case LE: return a <= b;
  case GT: return a > b;
  case GE: return a >= b;
  case AND: return a != 0 && b != 0;
  case OR: return a != 0 || b != 0;
  case MINIMUM: return a < b || isnan(a) ? a : b;
  case MAXIMUM: return a > b || isnan(a) ? a : b;
  default: return pow(a, b);
  }
}

static Number combine_numbers(Importer *in, Sign sign, Number a, Number b) {
  Arena *arena = in->arena;
  double value = compute_sign(sign, a.value, b.value);
  // Exporters test sizes against -1, which none can be.
  bool is_settled = sign == EQ && (same_number(a, b) || (is_exactly(a, -1) && is_never_negative(b)) ||
                                   (is_exactly(b, -1) && is_never_negative(a)));
  if ((!a.product && !b.product) || is_settled)
    return constant(value);
  switch (sign) {
  case ADD: return number_sum(arena, a, b);
  case SUB: return number_difference(arena, a, b);
  case MUL: return number_product(arena, a, b);
  case FLOOR_DIV: return number_quotient(arena, a, b);
  default: break;
  }
  if (sign >= MINIMUM)
    return symbolic(arena, value,
                    TEXT(in, "%s(%s, %s)", signs[sign].text, number_text(arena, a), number_text(arena, b)));
  return symbolic(arena, value,
                  TEXT(in, "%s(%s %s %s)", sign >= EQ ? "int" : "", number_operand(arena, a),
                       signs[sign].text, number_operand(arena, b)));
}

Number computed(Importer *in, Number a, const char *spelling, Number b) {
  return combine_numbers(in, sign_spelled(spelling), a, b);
}

const Number *foldable(Importer *in, Tensor *x) {
  const Number *elements = x->has_weights ? NULL : elements_of(in, x, MAX_COMPUTED);
  for (int64_t at = 0; elements && at < element_count(x); at++)
    if (is_unwieldy(elements[at]))
      return NULL;
  return elements;
}

static const Number *broadcast_elements(Importer *in, Tensor *x, Sizes shape) {
  return foldable(in, x) && shape_count(default_shape(shape)) <= MAX_COMPUTED
             ? foldable(in, expanded(in, x, shape))
             : NULL;
}

static Number rounded_to(Importer *in, DataType type, Number number) {
  if (!is_float_type(type) && !isfinite(number.value))
    refuse(in, "an integer is divided by zero, or is not finite");
  return type == DATA(FLOAT) && !number.product ? constant((float)number.value) : number;
}

// One number is written bare, where the other operands give the result its shape.
static Tensor *as_operand(Importer *in, Tensor *x, int rank_of_others) {
  const Number *only = element_count(x) == 1 && x->shape.rank <= rank_of_others ? foldable(in, x) : NULL;
  return only ? scalar_tensor(in, x->type, *only) : x;
}

Tensor *broadcast_call(Importer *in, const char *function, Tensor *a, Tensor *b, Tensor *c) {
  Sizes shape = broadcast_sizes(in, a->shape, b->shape);
  const char *arguments = refer(in, as_operand(in, b, a->shape.rank));
  if (c) {
    shape = broadcast_sizes(in, shape, c->shape);
    arguments = TEXT(in, "%s, %s", arguments, refer(in, as_operand(in, c, a->shape.rank)));
  }
  return retyped(in, call_tensor(in, shape, function, a, arguments), b->type);
}

static Tensor *spell_operator(Importer *in, Tensor *a, Sign sign, Tensor *b) {
  Precedence precedence = signs[sign].precedence;
  Sizes shape = broadcast_sizes(in, a->shape, b->shape);
  b = as_operand(in, b, a->shape.rank);
  a = as_operand(in, a, b->shape.rank);
  // A number on the left of `and` or `or` may decide alone, and would lose the shape.
  if ((sign == AND || sign == OR) && a->shape.rank == 0 && foldable(in, a)) {
    Tensor *number = a;
    a = b;
    b = number;
  }
  const char *left = refer_within(in, a, precedence + (precedence == BINDS_AS_COMPARISON));
  const char *text = TEXT(in, "%s %s %s", left, signs[sign].text, refer_within(in, b, precedence + 1));
  return term_tensor(in, a->type, shape,
                     (Term){.kind = TERM_EXPRESSION, .text = text, .precedence = precedence});
}

// The language would wrap such a number, where ONNX computes in 64 bits.
static void refuse_wide_integers(Importer *in, Tensor *x) {
  const Number *elements = is_float_type(x->type) ? NULL : foldable(in, x);
  for (int64_t at = 0; elements && at < element_count(x); at++)
    if (elements[at].value < INT32_MIN || elements[at].value > INT32_MAX)
      refuse(in, "%.0f does not fit in the 32 bits that integers have at run time", elements[at].value);
}

Tensor *combined(Importer *in, Tensor *a, const char *spelling, Tensor *b) {
  Sign sign = sign_spelled(spelling);
  if (a->type != b->type && sign != POW)
    refuse(in, "the operands' types differ: %s and %s", data_type_name(a->type), data_type_name(b->type));
  Tensor *result =
      sign >= MINIMUM ? broadcast_call(in, spelling, a, b, NULL) : spell_operator(in, a, sign, b);
  result->type = sign >= EQ && sign <= OR ? DATA(BOOL) : a->type;
  const Number *left = broadcast_elements(in, a, result->shape),
               *right = broadcast_elements(in, b, result->shape);
  Number *elements = left && right ? room_for_elements(in, result) : NULL;
  for (int64_t at = 0; elements && at < element_count(result); at++)
    elements[at] = rounded_to(in, result->type, combine_numbers(in, sign, left[at], right[at]));
  if (!elements)
    refuse_wide_integers(in, foldable(in, a) ? a : b);
  result->elements = elements;
  return result;
}

Tensor *scaled(Importer *in, Tensor *x, double factor) {
  return factor == 1 ? x : combined(in, scalar_tensor(in, x->type, constant(factor)), "*", x);
}

Tensor *chosen(Importer *in, Tensor *condition, Tensor *yes, Tensor *no) {
  Tensor *result = broadcast_call(in, "where", condition, yes, no);
  const Number *tests = broadcast_elements(in, condition, result->shape);
  const Number *first = broadcast_elements(in, yes, result->shape),
               *second = broadcast_elements(in, no, result->shape);
  Number *elements = tests && first && second ? room_for_elements(in, result) : NULL;
  for (int64_t at = 0; elements && at < element_count(result); at++) {
    elements[at] = tests[at].value != 0 ? first[at] : second[at];
    if (tests[at].product)
      elements[at] =
          symbolic(in->arena, elements[at].value,
                   TEXT(in, "where(%s, %s, %s)", number_text(in->arena, tests[at]),
                        element_text(in, yes->type, first[at]), element_text(in, no->type, second[at])));
  }
  result->elements = elements;
  return result;
}

Tensor *mapped(Importer *in, Tensor *x, DataType type, const char *function, double (*compute)(double)) {
  Tensor *result = retyped(in, call_tensor(in, x->shape, function, x, NULL), type);
  const Number *known = compute ? foldable(in, x) : NULL;
  Number *elements = known ? room_for_elements(in, result) : NULL;
  for (int64_t at = 0; elements && at < element_count(result); at++) {
    elements[at] = rounded_to(in, type, constant(compute(known[at].value)));
    if (known[at].product)
      elements[at] = symbolic(in->arena, elements[at].value,
                              TEXT(in, "%s(%s)", function, number_text(in->arena, known[at])));
  }
  result->elements = elements;
  return result;
}

Tensor *reduced(Importer *in, Tensor *x, const char *function, Axes axes, bool keeps_axes) {
  Sizes shape = x->shape;
  for (int axis = 0; axis < shape.rank; axis++)
    shape.at[axis] = axes & AXIS(axis) ? constant(1) : shape.at[axis];
  const char *arguments = axes == ALL_AXES(shape.rank) ? NULL : TEXT(in, "axis=%s", axes_text(in, axes));
  return keeps_axes ? call_tensor(in, shape, function, x, with_argument(in, arguments, "keepdims=true"))
                    : call_tensor(in, sizes_without(shape, axes), function, x, arguments);
}

Tensor *wrapped_to_type(Importer *in, Tensor *x) {
  if (x->type == DATA(UINT8))
    return combined(in, x, "%", scalar_tensor(in, x->type, constant(UINT8_MAX + 1)));
  if (!is_float_type(x->type) && x->type != DATA(INT32) && x->type != DATA(INT64))
    refuse(in, "arithmetic in %s is not supported", data_type_name(x->type));
  return x;
}
