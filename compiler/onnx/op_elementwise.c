// Arithmetic, comparison, logic, casts and activations.
#include <math.h>

#include "onnx/arithmetic.h"
#include "onnx/layers.h"
#include "onnx/operators.h"
#include "onnx/views.h"

static Tensor *translate_function(Importer *in) {
  Tensor *x = input(in, 0);
  const char *arguments = attributes_as_arguments(in);
  return arguments ? call_tensor(in, x->shape, in->row->function, x, arguments)
                   : mapped(in, x, x->type, in->row->function, in->row->compute);
}

static Tensor *translate_test(Importer *in) {
  return retyped(in, translate_function(in), DATA(BOOL));
}

static Tensor *translate_abs(Importer *in) {
  return input(in, 0)->type == DATA(UINT8) ? input(in, 0) : wrapped_to_type(in, translate_function(in));
}

static Tensor *negated(Importer *in, Tensor *x) {
  if (foldable(in, x))
    return scaled(in, x, -1);
  Term term = {.kind = TERM_EXPRESSION,
               .text = TEXT(in, "-%s", refer_within(in, x, BINDS_AS_NAME)),
               .precedence = BINDS_AS_SIGN};
  return term_tensor(in, x->type, x->shape, term);
}

static Tensor *translate_neg(Importer *in) {
  return wrapped_to_type(in, negated(in, input(in, 0)));
}

static Tensor *translate_ceil(Importer *in) {
  Tensor *x = input(in, 0);
  return foldable(in, x) ? negated(in, mapped(in, negated(in, x), x->type, "floor", floor))
                         : translate_function(in);
}

static Tensor *translate_not(Importer *in) {
  Tensor *x = input(in, 0);
  if (foldable(in, x))
    return combined(in, x, "==", scalar_tensor(in, x->type, constant(0)));
  Term term = {.kind = TERM_EXPRESSION,
               .text = TEXT(in, "not %s", refer_within(in, x, BINDS_AS_NOT)),
               .precedence = BINDS_AS_NOT};
  return term_tensor(in, DATA(BOOL), x->shape, term);
}

// Gives b the axes of size 1 that line it up with a from `axis` on.
static Tensor *lined_up(Importer *in, const Tensor *a, Tensor *b, int axis) {
  while (axis + b->shape.rank < a->shape.rank && element_count(b) > 1)
    b = unsqueezed(in, b, b->shape.rank);
  return b;
}

// Before opset 7, attributes said how the second operand is broadcast.
static Tensor *second_operand(Importer *in) {
  Tensor *a = input(in, 0), *b = input(in, 1);
  bool broadcasts = int_attribute(in, "broadcast", 0);
  if (!find_attribute(in, "axis") || !broadcasts)
    return b;
  return lined_up(in, a, b, as_axis_of(in, int_attribute(in, "axis", 0), a->shape.rank));
}

static Tensor *translate_operator(Importer *in) {
  return combined(in, input(in, 0), in->row->function, second_operand(in));
}

static Tensor *translate_arithmetic(Importer *in) {
  return wrapped_to_type(in, translate_operator(in));
}

static bool has_no_negatives(Importer *in, Tensor *x) {
  const Number *elements = foldable(in, x);
  for (int64_t at = 0; elements && at < element_count(x); at++)
    if (!is_never_negative(elements[at]))
      return false;
  return elements || x->type == DATA(UINT8);
}

// ONNX rounds an integer quotient towards zero, and the language rounds it down.
static Tensor *translate_div(Importer *in) {
  Tensor *a = input(in, 0), *b = second_operand(in);
  if (is_float_type(a->type))
    return combined(in, a, "/", b);
  if (has_no_negatives(in, a) && has_no_negatives(in, b))
    return combined(in, a, "//", b);
  if (foldable(in, a) && foldable(in, b))
    return mapped(in, combined(in, a, "/", b), a->type, "int", trunc);
  return wrapped_to_type(in, broadcast_call(in, "divide_truncating", a, b, NULL));
}

static Tensor *translate_mod(Importer *in) {
  Tensor *a = input(in, 0), *b = input(in, 1);
  bool follows_divisor = !int_attribute(in, "fmod", 0);
  if (follows_divisor || (has_no_negatives(in, a) && has_no_negatives(in, b)))
    return combined(in, a, "%", b);
  return broadcast_call(in, "fmod", a, b, NULL);
}

static Tensor *translate_pow(Importer *in) {
  Tensor *x = input(in, 0), *y = second_operand(in);
  double exponent;
  if (!y->has_weights && y->shape.rank <= x->shape.rank && element_count(y) == 1 &&
      is_uniform(in, y, &exponent) && exponent == 2)
    return wrapped_to_type(in, combined(in, x, "*", x));
  if (!is_float_type(x->type))
    refuse(in, "powers of integers other than squares are not supported");
  return combined(in, x, "pow", y);
}

static Tensor *translate_chain(Importer *in) {
  Tensor *result = input(in, 0);
  for (int at = 1; at < input_count(in); at++)
    result = combined(in, result, in->row->function, input(in, at));
  return result;
}

static Tensor *translate_mean(Importer *in) {
  return combined(in, translate_chain(in), "/",
                  scalar_tensor(in, input(in, 0)->type, constant(input_count(in))));
}

static Tensor *clip_bound(Importer *in, const char *name, int position) {
  if (optional_input(in, position) || !find_attribute(in, name))
    return optional_input(in, position);
  return scalar_tensor(in, input(in, 0)->type, constant(float_attribute(in, name, 0)));
}

static Tensor *translate_clip(Importer *in) {
  Tensor *x = input(in, 0), *low = clip_bound(in, "min", 1), *high = clip_bound(in, "max", 2);
  if (low && high && !foldable(in, x))
    return broadcast_call(in, "clamp", x, low, high);
  x = low ? combined(in, x, "maximum", low) : x;
  return high ? combined(in, x, "minimum", high) : x;
}

static Tensor *translate_where(Importer *in) {
  return chosen(in, input(in, 0), input(in, 1), input(in, 2));
}

static double unchanged(double value) {
  return value;
}

static Tensor *cast_to(Importer *in, Tensor *x, int64_t target) {
  if (target > INT32_MAX || target < 0 || !is_supported_type((int32_t)target))
    refuse(in, "a cast to %s is not supported", data_type_name((int32_t)target));
  DataType type = (DataType)target;
  if (type == x->type || (is_float_type(type) && is_float_type(x->type)))
    return retyped(in, x, type);
  if (type == DATA(BOOL))
    return combined(in, x, "!=", scalar_tensor(in, x->type, constant(0)));
  if (is_float_type(type))
    return mapped(in, x, type, "float", unchanged);
  Tensor *ints = is_float_type(x->type) || x->type == DATA(BOOL) ? mapped(in, x, type, "int", trunc)
                                                                 : retyped(in, x, type);
  return x->type == DATA(BOOL) ? ints : wrapped_to_type(in, ints);
}

static Tensor *translate_cast(Importer *in) {
  find_attribute(in, "saturate"); // it concerns only 8-bit floats, which are refused
  return cast_to(in, input(in, 0),
                 input_count(in) == 2 ? input(in, 1)->type : required_int_attribute(in, "to"));
}

static Tensor *translate_leaky_relu(Importer *in) {
  const char *slope = float_text(in->arena, float_attribute(in, "alpha", 0.01), true);
  return call_tensor(in, input(in, 0)->shape, "relu", input(in, 0), TEXT(in, "slope=%s", slope));
}

static Tensor *translate_prelu(Importer *in) {
  Tensor *x = input(in, 0), *slope = as_trained(input(in, 1));
  return broadcast_call(in, "prelu", x,
                        in->model->opset < 7 && slope->shape.rank == 1 ? lined_up(in, x, slope, 1) : slope,
                        NULL);
}

static Tensor *translate_hard_sigmoid(Importer *in) {
  Tensor *result = translate_function(in);
  if (fabs(6 * float_attribute(in, "alpha", 0) - 1) < 1e-6 && float_attribute(in, "beta", 0.5) == 0.5)
    result->op = "HardSwishGate";
  return result;
}

static Tensor *translate_gelu(Importer *in) {
  bool approximates = attribute_is(in, "approximate", "none", "tanh");
  return call_tensor(in, input(in, 0)->shape, "gelu", input(in, 0),
                     approximates ? "approximate=\"tanh\"" : NULL);
}

// The net is imported as it predicts, and the language's dropout then acts in training by itself.
static Tensor *translate_dropout(Importer *in) {
  Tensor *x = input(in, 0), *ratio = optional_input(in, 1), *mode = optional_input(in, 2);
  double rate = float_attribute(in, "ratio", 0.5),
         trains = !int_attribute(in, "is_test", in->model->opset >= 7);
  find_attribute(in, "seed"); // it concerns only the training mode
  if (ratio && !is_uniform(in, ratio, &rate))
    rate = mode ? 1 : 0;
  if ((mode && !is_uniform(in, mode, &trains)) || (trains != 0 && rate != 0))
    refuse(in, "`training_mode` is or may be on: export the model in evaluation mode");
  if (wants_output(in, 1))
    give_output(in, 1,
                filled_tensor(in, in->model->opset < 10 ? x->type : DATA(BOOL), x->shape, constant(1)));
  return rate > 0 && rate < 1 ? call_tensor(in, x->shape, "dropout", x, float_text(in->arena, rate, true))
                              : x;
}

#define BINARY(name, translate, sign)                                                                        \
  { name, translate, 2, "axis broadcast", .takes_ints = true, .function = sign }

const Operator elementwise_operators[] = {
    BINARY("Add", translate_arithmetic, "+"),
    BINARY("Sub", translate_arithmetic, "-"),
    BINARY("Mul", translate_arithmetic, "*"),
    BINARY("Div", translate_div, NULL),
    BINARY("Pow", translate_pow, NULL),
    BINARY("Equal", translate_operator, "=="),
    BINARY("Less", translate_operator, "<"),
    BINARY("LessOrEqual", translate_operator, "<="),
    BINARY("Greater", translate_operator, ">"),
    BINARY("GreaterOrEqual", translate_operator, ">="),
    BINARY("And", translate_operator, "and"),
    BINARY("Or", translate_operator, "or"),
    BINARY("Xor", translate_operator, "!="),
    {"Mod", translate_mod, 2, "fmod", .takes_ints = true},
    {"Not", translate_not, 1, .takes_ints = true},
    {"Neg", translate_neg, 1, .takes_ints = true},
    {"Abs", translate_abs, 1, .takes_ints = true, .function = "abs", .compute = fabs},
    {"Sign", translate_function, 1, .takes_ints = true, .function = "sign"},
    {"Sum", translate_chain, ANY_NUMBER, .function = "+"},
    {"Mean", translate_mean, ANY_NUMBER, .function = "+"},
    {"Min", translate_chain, ANY_NUMBER, .takes_ints = true, .function = "minimum"},
    {"Max", translate_chain, ANY_NUMBER, .takes_ints = true, .function = "maximum"},
    {"Clip", translate_clip, 3, "min max", .takes_ints = true},
    {"Where", translate_where, 3, .takes_ints = true},
    {"Cast", translate_cast, 1, "to saturate", .takes_ints = true},
    {"CastLike", translate_cast, 2, "saturate", .takes_ints = true},
    {"Exp", translate_function, 1, .function = "exp", .compute = exp},
    {"Log", translate_function, 1, .function = "log", .compute = log},
    {"Sqrt", translate_function, 1, .function = "sqrt", .compute = sqrt},
    {"Floor", translate_function, 1, .function = "floor", .compute = floor},
    {"Ceil", translate_ceil, 1, .function = "ceil"},
    {"Round", translate_function, 1, .function = "round"},
    {"Reciprocal", translate_function, 1, .function = "reciprocal"},
    {"Sin", translate_function, 1, .function = "sin"},
    {"Cos", translate_function, 1, .function = "cos"},
    {"Tan", translate_function, 1, .function = "tan"},
    {"Sinh", translate_function, 1, .function = "sinh"},
    {"Cosh", translate_function, 1, .function = "cosh"},
    {"Erf", translate_function, 1, .function = "erf"},
    {"IsNaN", translate_test, 1, .function = "is_nan"},
    {"IsInf", translate_test, 1, "detect_negative detect_positive", .function = "is_inf"},
    {"Relu", translate_function, 1, .function = "relu"},
    {"LeakyRelu", translate_leaky_relu, 1, .attributes = "alpha"},
    {"PRelu", translate_prelu, .inputs = 2},
    {"ThresholdedRelu", translate_function, 1, "alpha", .function = "thresholded_relu"},
    {"Sigmoid", translate_function, 1, .function = "sigmoid"},
    {"HardSigmoid", translate_hard_sigmoid, 1, "alpha beta", .function = "hardsigmoid"},
    {"HardSwish", translate_function, 1, .function = "hardswish"},
    {"Tanh", translate_function, 1, .function = "tanh"},
    {"Softplus", translate_function, 1, .function = "softplus"},
    {"Softsign", translate_function, 1, .function = "softsign"},
    {"Mish", translate_function, 1, .function = "mish"},
    {"Gelu", translate_gelu, 1, .attributes = "approximate=none|tanh"},
    {"Elu", translate_function, 1, "alpha", .function = "elu"},
    {"Selu", translate_function, 1, "alpha gamma", .function = "selu"},
    {"Celu", translate_function, 1, "alpha", .function = "celu"},
    {"Shrink", translate_function, 1, "bias lambd", .function = "shrink"},
    {"Dropout", translate_dropout, 3, .attributes = "ratio seed is_test"},
    {0},
};
