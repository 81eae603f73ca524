#include "onnx/patterns.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "onnx/arithmetic.h"
#include "onnx/layers.h"
#include "onnx/node.h"
#include "onnx/views.h"

// In a pattern, a letter stands for any tensor, the same one each time, and a number for that constant.
typedef struct {
  Tensor *tensors['z' - 'a' + 1];
} Bindings;

#define BOUND(bindings, letter) ((bindings)->tensors[(letter) - 'a'])

static bool is_number(Importer *in, Tensor *x, double *value) {
  return element_count(x) == 1 && !x->has_weights && is_uniform(in, x, value);
}

static bool is_near(double value, double wanted) {
  return fabs(value - wanted) <= 1e-6 * fabs(wanted);
}

// Where the operand that starts here ends.
static const char *operand_end(const char *pattern) {
  for (int depth = 0; depth > 0 || !strchr(",)", *pattern); pattern++)
    depth += (*pattern == '(') - (*pattern == ')');
  return pattern;
}

static bool matches(Importer *in, const char *pattern, Tensor *x, Bindings *bindings);

static bool operands_match(Importer *in, const char *pattern, const Tensor *x, int swap, Bindings *bindings) {
  Bindings tried = *bindings;
  for (int at = 0; *pattern != ')'; at++, pattern = operand_end(pattern + 1))
    if (!matches(in, pattern + 1, x->from[at ^ swap], &tried))
      return false;
  *bindings = tried;
  return true;
}

static bool matches(Importer *in, const char *pattern, Tensor *x, Bindings *bindings) {
  double value;
  if (!x)
    return false;
  if (isdigit((unsigned char)*pattern))
    return is_number(in, x, &value) && is_near(value, strtod(pattern, NULL));
  if (islower((unsigned char)*pattern)) {
    Tensor **bound = &BOUND(bindings, *pattern);
    return (*bound = *bound ? *bound : x) == x;
  }
  size_t length = strcspn(pattern, "(");
  if (!x->op || strlen(x->op) != length || strncmp(x->op, pattern, length) != 0)
    return false;
  bool commutes = strcmp(x->op, "Add") == 0 || strcmp(x->op, "Mul") == 0;
  return operands_match(in, pattern + length, x, 0, bindings) ||
         (commutes && operands_match(in, pattern + length, x, 1, bindings));
}

typedef struct Pattern {
  const char *text;
  Tensor *(*rewrite)(Importer *in, const struct Pattern *pattern, const Bindings *bindings); // may give NULL
  const char *function, *arguments;
} Pattern;

static Tensor *as_activation(Importer *in, const Pattern *pattern, const Bindings *bindings) {
  return call_tensor(in, BOUND(bindings, 'x')->shape, pattern->function, BOUND(bindings, 'x'),
                     pattern->arguments);
}

static Tensor *as_dense(Importer *in, const Pattern *pattern, const Bindings *bindings) {
  (void)pattern;
  Tensor *product = BOUND(bindings, 'p'), *bias = BOUND(bindings, 'b');
  if (!product->op || strcmp(product->op, "Dense") != 0) {
    product = bias;
    bias = BOUND(bindings, 'p');
  }
  bool is_layer = product->op && strcmp(product->op, "Dense") == 0 && product->uses == 1;
  if (!is_layer || !bias->stored.bytes || !same_sizes(bias->shape, SIZES(product->from[1]->shape.at[1])))
    return NULL;
  return dense_layer(in, product->from[0], product->from[1], bias, product->layer_name);
}

static Tensor *as_layer_norm(Importer *in, const Pattern *pattern, const Bindings *bindings) {
  (void)pattern;
  double eps;
  if (!is_number(in, BOUND(bindings, 'e'), &eps))
    return NULL;
  return layer_norm_layer(in, BOUND(bindings, 'x'), BOUND(bindings, 'g'), BOUND(bindings, 'b'), eps);
}

// Strips the constant factors from x, and multiplies them into *scale.
static Tensor *without_scale(Importer *in, Tensor *x, double *scale) {
  double factor;
  bool divides = x->op && strcmp(x->op, "Div") == 0, multiplies = x->op && strcmp(x->op, "Mul") == 0;
  for (int side = 1; side >= !multiplies && (divides || multiplies); side--)
    if (is_number(in, x->from[side], &factor) && same_sizes(x->from[!side]->shape, x->shape)) {
      *scale *= divides ? 1 / factor : factor;
      return x->from[!side];
    }
  return x;
}

// [N, heads, T, W] becomes [N, T, heads * W].
static Tensor *with_heads_merged(Importer *in, Tensor *x) {
  if (x->shape.rank == 3)
    return x;
  const Number *size = x->shape.at;
  return reshaped(in, TRANSPOSED(in, x, 0, 2, 1, 3),
                  SIZES(size[0], size[2], number_product(in->arena, size[1], size[3])));
}

static bool share_leading_sizes(const Tensor *a, const Tensor *b) {
  Axes matrix = ~ALL_AXES(a->shape.rank - 2);
  return a->shape.rank == b->shape.rank &&
         same_sizes(sizes_without(a->shape, matrix), sizes_without(b->shape, matrix));
}

static Tensor *as_attention(Importer *in, const Pattern *pattern, const Bindings *bindings) {
  (void)pattern;
  double scale = 1;
  Tensor *scores = without_scale(in, BOUND(bindings, 's'), &scale), *v = BOUND(bindings, 'v');
  if (!scores->op || strcmp(scores->op, "MatMul") != 0)
    return NULL;
  Tensor *q = without_scale(in, scores->from[0], &scale), *k = without_scale(in, scores->from[1], &scale);
  int rank = q->shape.rank;
  if (rank < 3 || rank > 4 || !share_leading_sizes(q, k) || !share_leading_sizes(q, v) ||
      q->shape.at[rank - 1].product)
    return NULL;
  scale *= sqrt(q->shape.at[rank - 1].value);
  Number heads = rank == 4 ? q->shape.at[1] : constant(1);
  Tensor *queries = scaled(in, with_heads_merged(in, q), is_near(scale, 1) ? 1 : scale);
  Tensor *keys = with_heads_merged(in, with_last_swapped(in, k)), *values = with_heads_merged(in, v);
  const char *arguments =
      TEXT(in, "%s, %s, heads=%s", refer(in, keys), refer(in, values), number_text(in->arena, heads));
  in->hint = "attended";
  Tensor *y =
      call_tensor(in, sizes_with(queries->shape, 2, values->shape.at[2]), "attention", queries, arguments);
  if (rank == 3)
    return y;
  return TRANSPOSED(in, reshaped(in, y, SIZES(q->shape.at[0], q->shape.at[2], heads, v->shape.at[3])), 0, 2,
                    1, 3);
}

// The three ways to group 0.5 * x * gate.
#define HALF_OF_GATED(gate, function, arguments)                                                             \
  {"Mul(Mul(x," gate "),0.5)", as_activation, function, arguments},                                          \
      {"Mul(Mul(x,0.5)," gate ")", as_activation, function, arguments}, {                                    \
    "Mul(Mul(" gate ",0.5),x)", as_activation, function, arguments                                           \
  }
#define TANH_GATE(cube) "Add(Tanh(Mul(0.79788456,Add(Mul(0.044715," cube "),x))),1)"
#define CENTRED "Sub(x,MeanOfLast(x))"
#define LAYER_NORM(square) "Add(Mul(Div(" CENTRED ",Sqrt(Add(MeanOfLast(" square "),e))),g),b)"

static const Pattern patterns[] = {
    {"Mul(Tanh(Softplus(x)),x)", as_activation, "mish", NULL},
    {"Mul(Tanh(Where(Greater(x,20),x,Softplus(x))),x)", as_activation, "mish", NULL},
    {"Mul(Tanh(Log(Add(Exp(x),1))),x)", as_activation, "mish", NULL},
    {"Mul(Sigmoid(x),x)", as_activation, "silu", NULL},
    {"Mul(HardSwishGate(x),x)", as_activation, "hardswish", NULL},
    HALF_OF_GATED("Add(Erf(Div(x,1.41421356)),1)", "gelu", NULL),
    HALF_OF_GATED("Add(Erf(Mul(x,0.70710678)),1)", "gelu", NULL),
    HALF_OF_GATED(TANH_GATE("Pow(x,3)"), "gelu", "approximate=\"tanh\""),
    HALF_OF_GATED(TANH_GATE("Mul(Mul(x,x),x)"), "gelu", "approximate=\"tanh\""),
    {LAYER_NORM("Pow(" CENTRED ",2)"), .rewrite = as_layer_norm},
    {LAYER_NORM("Mul(" CENTRED "," CENTRED ")"), .rewrite = as_layer_norm},
    {"Add(p,b)", .rewrite = as_dense},
    {"MatMul(SoftmaxOfLast(s),v)", .rewrite = as_attention},
};

Tensor *recognized(Importer *in, Tensor *y) {
  for (int at = 0; at < COUNT_OF(patterns); at++) {
    Bindings bindings = {0};
    Tensor *simpler = matches(in, patterns[at].text, y, &bindings)
                          ? patterns[at].rewrite(in, &patterns[at], &bindings)
                          : NULL;
    if (simpler && same_sizes(simpler->shape, y->shape))
      return simpler;
  }
  return y;
}
