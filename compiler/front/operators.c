#include "front/operators.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "front/batch.h"
#include "front/operands.h"
#include "graph/build.h"

int64_t exact_arithmetic(Tracer *tracer, Span span, Op op, int64_t a, int64_t b) {
  int64_t result;
  if (op == OP_ADD   ? __builtin_add_overflow(a, b, &result)
      : op == OP_SUB ? __builtin_sub_overflow(a, b, &result)
                     : __builtin_mul_overflow(a, b, &result))
    fail(tracer, span, "%" PRId64 " %s %" PRId64 " overflows 64 bits", a,
         op == OP_ADD   ? "+"
         : op == OP_SUB ? "-"
                        : "*",
         b);
  return result;
}

static int64_t integer_arithmetic(Tracer *tracer, const Syntax *sign, int64_t a, int64_t b) {
  if (sign->op != OP_FLOOR_DIV && sign->op != OP_MOD)
    return exact_arithmetic(tracer, sign->span, sign->op, a, b);
  if (b == -1) // the one divisor that can overflow
    return sign->op == OP_MOD ? 0 : exact_arithmetic(tracer, sign->span, OP_SUB, 0, a);
  bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return sign->op == OP_MOD ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
}

static double real_arithmetic(Op op, double a, double b) {
  switch (op) {
  case OP_ADD: return a + b;
  case OP_SUB: return a - b;
  case OP_MUL: return a * b;
  case OP_DIV: return a / b;
  default: break;
  }
  double remainder = fmod(a, b);
  bool rounded_up = remainder != 0 && (remainder < 0) != (b < 0);
  return op == OP_MOD ? remainder + (rounded_up ? b : 0) : round((a - remainder) / b) - rounded_up;
}

static bool compare_numbers(Op op, Value a, Value b) {
  bool exact = a.kind != VALUE_FLOAT && b.kind != VALUE_FLOAT;
  bool less = exact ? a.integer < b.integer : real_of(a) < real_of(b);
  bool equal = exact ? a.integer == b.integer : real_of(a) == real_of(b);
  switch (op) {
  case OP_EQ: return equal;
  case OP_NE: return !equal;
  case OP_LT: return less;
  case OP_LE: return less || equal;
  case OP_GT: return compare_numbers(OP_LT, b, a);
  default: return compare_numbers(OP_LE, b, a);
  }
}

static bool is_logical(Op op) {
  return op == OP_AND || op == OP_OR;
}

static Value calculate(Tracer *tracer, const Syntax *sign, Value a, Value b) {
  Op op = sign->op;
  if (is_logical(op))
    return bool_value(op == OP_AND ? real_of(a) != 0 && real_of(b) != 0 : real_of(a) != 0 || real_of(b) != 0);
  if (op_table[op].gives_bool)
    return bool_value(compare_numbers(op, a, b));
  if ((op == OP_DIV || op == OP_FLOOR_DIV || op == OP_MOD) && real_of(b) == 0)
    fail(tracer, sign->span, "division by zero: this is %s %s 0", describe(tracer->arena, a), sign->text);
  if (op == OP_DIV || a.kind == VALUE_FLOAT || b.kind == VALUE_FLOAT)
    return float_value(real_arithmetic(op, real_of(a), real_of(b)));
  return int_value(integer_arithmetic(tracer, sign, a.integer, b.integer));
}

static Value combine_numbers(Tracer *tracer, const Syntax *sign, Value a, Value b) {
  Value result = calculate(tracer, sign, a, b);
  result.follows_batch = result_follows_batch(tracer, sign->span, sign->op, a, b);
  return result;
}

static Node *as_divisor(Tracer *tracer, const Syntax *sign, Value value, Node *divisor) {
  if (is_number(value) && value.integer == 0)
    fail(tracer, sign->span, "division by zero: the right side of `%s` is 0", sign->text);
  if (is_number(value))
    return divisor;
  return require(tracer, sign->span, build_with_number(tracer->graph, OP_NE, divisor, 0), divisor, 1,
                 arena_printf(tracer->arena, "`%s`: an integer division by zero", sign->text));
}

// Sums and products of ints wrap, so a wide number's low bits serve for it.
static Value wrapped(Value value) {
  return value.kind == VALUE_INT ? int_value((int32_t)(uint32_t)value.integer) : value;
}

static Node *combine_tensors(Tracer *tracer, const Syntax *sign, Value a, Value b) {
  Op op = sign->op;
  Shape shape = common_shape(tracer, sign->span, sign->text, 2, (Value[]){a, b});
  Type type = promoted(promoted(type_of(a), type_of(b)), op == OP_DIV ? TYPE_FLOAT : TYPE_INT);
  type = is_logical(op) ? TYPE_BOOL : type;
  bool wraps = type == TYPE_INT && (op == OP_ADD || op == OP_SUB || op == OP_MUL);
  Node *left = as_operand(tracer, sign->span, wraps ? wrapped(a) : a, type, shape);
  Node *right = as_operand(tracer, sign->span, wraps ? wrapped(b) : b, type, shape);
  if (type == TYPE_INT && (op == OP_FLOOR_DIV || op == OP_MOD))
    right = as_divisor(tracer, sign, b, right);
  return build_binary(tracer->graph, op, left, right);
}

static bool are_equal(Tracer *tracer, Span span, Value a, Value b, int depth) {
  spend(tracer, span, a.kind == VALUE_STRING ? 1 + (int64_t)(strlen(a.string) / sizeof(Value)) : 1);
  if (depth > MAX_LIST_DEPTH)
    fail(tracer, span, "lists that are nested over %d deep cannot be compared", MAX_LIST_DEPTH);
  if (is_number(a) && is_number(b)) {
    require_of_batch(tracer, span, a.follows_batch == b.follows_batch);
    return compare_numbers(OP_EQ, a, b);
  }
  if (is_numeric(a) && is_numeric(b))
    fail(tracer, span, "lists are compared at compile time, so they cannot hold tensors");
  if (a.kind != b.kind || a.count != b.count)
    return false;
  for (int at = 0; at < a.count; at++)
    if (!are_equal(tracer, span, a.items[at], b.items[at], depth + 1))
      return false;
  if (a.kind == VALUE_STRING)
    return strcmp(a.string, b.string) == 0;
  return a.kind != VALUE_FUNCTION || a.function == b.function;
}

static Value join_lists(Tracer *tracer, Span span, Value a, Value b) {
  Value *items = make_values(tracer, span, (int64_t)a.count + b.count);
  for (int at = 0; at < a.count + b.count; at++)
    items[at] = at < a.count ? a.items[at] : b.items[at - a.count];
  return list_value(items, a.count + b.count);
}

static Value join_strings(Tracer *tracer, Span span, Value a, Value b) {
  require_fixed(tracer, span, b);
  const char *tail = b.kind == VALUE_STRING ? b.string : describe(tracer->arena, b);
  if (strlen(a.string) + strlen(tail) > MAX_STRING_LENGTH)
    fail(tracer, span, "a string has at most %d bytes", MAX_STRING_LENGTH);
  const char *joined = arena_printf(tracer->arena, "%s%s", a.string, tail);
  spend(tracer, span, (int64_t)(strlen(joined) / sizeof(Value)));
  return (Value){.kind = VALUE_STRING, .string = joined};
}

static const char *advice_on(Value a, Value b) {
  if (a.kind == VALUE_FUNCTION || b.kind == VALUE_FUNCTION)
    return ": call it, as in `f(x)`";
  if ((a.kind == VALUE_LIST && b.kind == VALUE_TENSOR) || (a.kind == VALUE_TENSOR && b.kind == VALUE_LIST))
    return ": `tensor(list)` makes a tensor of a list";
  return "";
}

Value apply_binary(Tracer *tracer, const Syntax *sign, Value a, Value b) {
  Span span = sign->span;
  if (is_number(a) && is_number(b))
    return combine_numbers(tracer, sign, a, b);
  if (is_numeric(a) && is_numeric(b)) {
    int first_node = begin_operation(tracer, span);
    return end_operation(tracer, span, first_node, tensor_value(combine_tensors(tracer, sign, a, b)));
  }
  bool is_equality = sign->op == OP_EQ || sign->op == OP_NE;
  if (is_equality &&
      (a.kind == VALUE_NONE || b.kind == VALUE_NONE || (a.kind != VALUE_TENSOR && b.kind != VALUE_TENSOR)))
    return bool_value(are_equal(tracer, span, a, b, 0) == (sign->op == OP_EQ));
  if (sign->op == OP_ADD && a.kind == VALUE_LIST && b.kind == VALUE_LIST)
    return join_lists(tracer, span, a, b);
  if (sign->op == OP_ADD && a.kind == VALUE_STRING && (b.kind == VALUE_STRING || is_number(b)))
    return join_strings(tracer, span, a, b);
  fail(tracer, span, "`%s` cannot combine %s and %s%s", sign->text, describe(tracer->arena, a),
       describe(tracer->arena, b), advice_on(a, b));
}

Value apply_unary(Tracer *tracer, const Syntax *sign, Value x) {
  Span span = sign->span;
  if (!is_numeric(x))
    fail(tracer, span, "`%s` takes a number or a tensor, not %s", sign->text, describe(tracer->arena, x));
  if (is_number(x) && sign->op == OP_NOT)
    return bool_value(real_of(x) == 0);
  if (is_number(x)) {
    Value negative = x.kind == VALUE_FLOAT ? float_value(-x.real)
                                           : int_value(exact_arithmetic(tracer, span, OP_SUB, 0, x.integer));
    negative.follows_batch = x.follows_batch;
    return negative;
  }
  int first_node = begin_operation(tracer, span);
  Node *operand = as_tensor(tracer, span, x, sign->op == OP_NOT ? TYPE_BOOL : promoted(type_of(x), TYPE_INT));
  return end_operation(tracer, span, first_node, tensor_value(build_unary(tracer->graph, sign->op, operand)));
}
