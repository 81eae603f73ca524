// Matrix products. One with a stored matrix becomes a dense layer.
#include "onnx/arithmetic.h"
#include "onnx/layers.h"
#include "onnx/operators.h"
#include "onnx/pieces.h"
#include "onnx/views.h"

static Tensor *product_of(Importer *in, Tensor *a, Tensor *b) {
  Sizes left = a->shape, right = b->shape;
  int inner = right.rank > 1 ? right.rank - 2 : 0;
  require_same_size(in, left.at[left.rank - 1], right.at[inner], "the matrices' inner sizes");
  Sizes shape = broadcast_sizes(in, sizes_without(left, ~ALL_AXES(left.rank > 1 ? left.rank - 2 : 0)),
                                sizes_without(right, ~ALL_AXES(inner)));
  if (left.rank > 1)
    shape = sizes_insert(in, shape, shape.rank, left.at[left.rank - 2]);
  if (right.rank > 1)
    shape = sizes_insert(in, shape, shape.rank, right.at[right.rank - 1]);
  return call_tensor(in, shape, "matmul", a, refer(in, b));
}

static bool is_stored_matrix(Importer *in, Tensor *x) {
  return x->shape.rank == 2 && (x->stored.bytes || with_last_swapped(in, x)->stored.bytes);
}

static Tensor *translate_matmul(Importer *in) {
  Tensor *a = ranked_input(in, 0, 1, MAX_SOURCE_RANK), *b = ranked_input(in, 1, 1, MAX_SOURCE_RANK);
  if (!is_stored_matrix(in, b))
    return product_of(in, a, b);
  Tensor *result = retyped(in, dense_layer(in, a, b, NULL, NULL), a->type);
  result->op = "Dense";
  return result;
}

static Tensor *translate_gemm(Importer *in) {
  Tensor *a = ranked_input(in, 0, 2, 2), *b = ranked_input(in, 1, 2, 2), *c = optional_input(in, 2);
  a = int_attribute(in, "transA", 0) ? with_last_swapped(in, a) : a;
  b = int_attribute(in, "transB", 0) ? with_last_swapped(in, b) : b;
  double alpha = float_attribute(in, "alpha", 1), beta = float_attribute(in, "beta", 1);
  find_attribute(in, "broadcast"); // it allowed what is now always allowed
  bool is_layer = is_stored_matrix(in, b);
  if (is_layer && c && alpha == 1 && beta == 1 && same_sizes(c->shape, SIZES(b->shape.at[1])))
    return dense_layer(in, a, b, c, NULL);
  Tensor *product = scaled(in, is_layer ? dense_layer(in, a, b, NULL, NULL) : product_of(in, a, b), alpha);
  return c && beta != 0 ? combined(in, product, "+", scaled(in, c, beta)) : product;
}

const Operator product_operators[] = {
    {"MatMul", translate_matmul, .inputs = 2},
    {"Gemm", translate_gemm, 3, .attributes = "alpha beta transA transB broadcast"},
    {0},
};
