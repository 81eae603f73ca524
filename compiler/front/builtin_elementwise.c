// Elementwise functions, which also work on compile-time numbers, and activations.
#include <math.h>

#include "front/builtins.h"
#include "front/operands.h"
#include "front/operators.h"
#include "graph/build.h"

static Value run_real_function(const Call *call) {
  Value x = numeric_argument(call, "x");
  if (is_number(x) && call->builtin->on_number)
    return float_value(call->builtin->on_number(real_of(x)));
  return tensor_value(build_unary(call->graph, call->builtin->op, float_argument(call, "x")));
}

static double reciprocal_root(double x) {
  return 1 / sqrt(x);
}

static Value run_int(const Call *call) {
  Value x = numeric_argument(call, "x");
  if (x.kind == VALUE_FLOAT && !(fabs(x.real) < 0x1p63))
    fail_argument(call, "x", "a number that fits in 64 bits");
  if (!is_number(x))
    return tensor_value(build_cast(call->graph, x.tensor, TYPE_INT));
  Value whole = int_value(x.kind == VALUE_FLOAT ? (int64_t)x.real : x.integer);
  whole.follows_batch = x.follows_batch;
  return whole;
}

static Value run_float(const Call *call) {
  Value x = numeric_argument(call, "x");
  return is_number(x) ? float_value(real_of(x)) : tensor_value(float_argument(call, "x"));
}

static Value run_floor(const Call *call) {
  return type_of(numeric_argument(call, "x")) == TYPE_FLOAT ? run_real_function(call) : run_int(call);
}

static Value run_abs(const Call *call) {
  Value x = numeric_argument(call, "x");
  if (type_of(x) == TYPE_FLOAT)
    return run_real_function(call);
  if (is_number(x))
    return int_value(exact_arithmetic(call->tracer, call->span, OP_MUL, x.integer, x.integer < 0 ? -1 : 1));
  return tensor_value(build_unary(call->graph, OP_ABS, int_argument(call, "x")));
}

// All the arguments of a call, as the operands of one elementwise op.
typedef struct {
  Value values[3];
  Type type; // that all but a condition share
  bool are_numbers;
} Operands;

static Operands read_operands(const Call *call, Type least) {
  Operands operands = {.type = least, .are_numbers = true};
  for (int at = 0; at < call->argument_count; at++) {
    Value value = operands.values[at] = numeric_argument(call, call->arguments[at].name);
    operands.are_numbers &= is_number(value);
    if (at > 0 || call->builtin->op != OP_WHERE)
      operands.type = promoted(operands.type, type_of(value));
  }
  return operands;
}

static Value apply_to_tensors(const Call *call, const Operands *operands) {
  Op op = call->builtin->op;
  Shape shape = common_shape(call->tracer, call->span, call->name, call->argument_count, operands->values);
  Node *nodes[3] = {0};
  for (int at = 0; at < call->argument_count; at++)
    nodes[at] = as_operand(call->tracer, call->span, operands->values[at],
                           op == OP_WHERE && at == 0 ? TYPE_BOOL : operands->type, shape);
  return tensor_value(nodes[2] ? build_ternary(call->graph, op, nodes[0], nodes[1], nodes[2])
                               : build_binary(call->graph, op, nodes[0], nodes[1]));
}

static Value converted(Value number, Type type) {
  return type == TYPE_FLOAT ? float_value(real_of(number))
         : type == TYPE_INT ? int_value(number.integer)
                            : number;
}

static Value extreme_of(Op op, Type type, Value a, Value b) {
  bool is_less = type == TYPE_FLOAT ? real_of(a) < real_of(b) : a.integer < b.integer;
  return converted(isnan(real_of(a)) || (!isnan(real_of(b)) && is_less == (op == OP_MINIMUM)) ? a : b, type);
}

static Value run_extreme(const Call *call) {
  Operands given = read_operands(call, TYPE_INT);
  return given.are_numbers ? extreme_of(call->builtin->op, given.type, given.values[0], given.values[1])
                           : apply_to_tensors(call, &given);
}

static Value run_clamp(const Call *call) {
  Operands given = read_operands(call, TYPE_INT);
  if (!given.are_numbers)
    return apply_to_tensors(call, &given);
  Value raised = extreme_of(OP_MAXIMUM, given.type, given.values[0], given.values[1]);
  return extreme_of(OP_MINIMUM, given.type, raised, given.values[2]);
}

static Value run_where(const Call *call) {
  Operands given = read_operands(call, TYPE_BOOL);
  return given.are_numbers ? converted(given.values[real_of(given.values[0]) != 0 ? 1 : 2], given.type)
                           : apply_to_tensors(call, &given);
}

static int64_t integer_power(const Call *call, int64_t base, int64_t exponent) {
  if (exponent == 0)
    return 1;
  int64_t half = integer_power(call, base, exponent / 2);
  int64_t even = exact_arithmetic(call->tracer, call->span, OP_MUL, half, exponent % 2 ? base : 1);
  return exact_arithmetic(call->tracer, call->span, OP_MUL, even, half);
}

static Value run_pow(const Call *call) {
  Operands given = read_operands(call, TYPE_FLOAT);
  Value x = given.values[0], y = given.values[1];
  if (!given.are_numbers)
    return apply_to_tensors(call, &given);
  if (real_of(x) == 0 && real_of(y) < 0)
    fail_call(call, "a negative power of 0 is a division by zero");
  if (x.kind != VALUE_FLOAT && y.kind != VALUE_FLOAT && y.integer >= 0)
    return int_value(integer_power(call, x.integer, y.integer));
  return float_value(pow(real_of(x), real_of(y)));
}

// An activation whose second argument is a compile-time number.
static Value run_tuned_activation(const Call *call) {
  Node *x = float_argument(call, "x");
  double setting = real_argument(call, call->arguments[1].name, -INFINITY, INFINITY);
  return tensor_value(build_with_number(call->graph, call->builtin->op, x, setting));
}

static Value run_gelu(const Call *call) {
  bool approximates = choice_argument(call, "approximate", (const char *[]){"none", "tanh", NULL});
  return tensor_value(
      build_unary(call->graph, approximates ? OP_GELU_TANH : OP_GELU, float_argument(call, "x")));
}

const Builtin elementwise_builtins[] = {
    {"exp(x)", run_real_function, .op = OP_EXP, .on_number = exp},
    {"log(x)", run_real_function, .op = OP_LOG, .on_number = log},
    {"sqrt(x)", run_real_function, .op = OP_SQRT, .on_number = sqrt},
    {"rsqrt(x)", run_real_function, .op = OP_RSQRT, .on_number = reciprocal_root},
    {"sin(x)", run_real_function, .op = OP_SIN, .on_number = sin},
    {"cos(x)", run_real_function, .op = OP_COS, .on_number = cos},
    {"erf(x)", run_real_function, .op = OP_ERF, .on_number = erf},
    {"abs(x)", run_abs, .op = OP_ABS, .on_number = fabs},
    {"floor(x)", run_floor, .op = OP_FLOOR, .on_number = floor},
    {"pow(x, y)", run_pow, .op = OP_POW},
    {"minimum(a, b)", run_extreme, .op = OP_MINIMUM},
    {"maximum(a, b)", run_extreme, .op = OP_MAXIMUM},
    {"clamp(x, low, high)", run_clamp, .op = OP_CLAMP},
    {"where(c, a, b)", run_where, .op = OP_WHERE},
    {"float(x)", .run = run_float},
    {"int(x)", .run = run_int, .takes_sizes = true},
    {"relu(x, slope=0)", run_tuned_activation, .op = OP_RELU},
    {"mish(x, threshold=20)", run_tuned_activation, .op = OP_MISH},
    {"softplus(x, threshold=20)", run_tuned_activation, .op = OP_SOFTPLUS},
    {"elu(x, alpha=1)", run_tuned_activation, .op = OP_ELU},
    {"sigmoid(x)", run_real_function, .op = OP_SIGMOID},
    {"tanh(x)", run_real_function, .op = OP_TANH},
    {"silu(x)", run_real_function, .op = OP_SILU},
    {"hardswish(x)", run_real_function, .op = OP_HARDSWISH},
    {"gelu(x, approximate=\"none\")", .run = run_gelu},
    {0},
};
