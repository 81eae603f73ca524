// Matrix products, dense layers and embeddings.
#include <inttypes.h>

#include "front/builtins.h"
#include "front/operands.h"
#include "front/weights.h"
#include "graph/compose.h"

static Node *vector_argument(const Call *call, const char *name) {
  return ranked_argument(call, name, 1, MAX_SOURCE_RANK, "[..., F], with at least one axis");
}

static Shape leading_shape(Shape matrices) {
  return shape_without(matrices, ~ALL_AXES(matrices.rank - 2));
}

static Shape with_matrix(Shape leading, int64_t rows, int64_t columns) {
  return shape_insert(shape_insert(leading, leading.rank, rows), leading.rank + 1, columns);
}

// Broadcasts matrices over the leading axes, and folds those into one.
static Node *stack_matrices(const Call *call, Node *x, Shape leading) {
  int64_t rows = x->shape.dims[x->shape.rank - 2], columns = x->shape.dims[x->shape.rank - 1];
  x = build_broadcast(call->graph, x,
                      checked_shape(call->tracer, call->span, with_matrix(leading, rows, columns)));
  return build_reshape(call->graph, x, SHAPE(shape_count(leading), rows, columns));
}

static Node *multiply_matrices(const Call *call, Node *a, Node *b) {
  Graph *graph = call->graph;
  Shape leading;
  if (!shape_broadcast(leading_shape(a->shape), leading_shape(b->shape), &leading))
    fail_call(call, "the leading axes of %s and %s cannot be broadcast together", describe_tensor(call, a),
              describe_tensor(call, b));
  Shape shape = with_matrix(leading, a->shape.dims[a->shape.rank - 2], b->shape.dims[b->shape.rank - 1]);
  if (b->shape.rank == 2) {
    a = build_reshape(graph, a, SHAPE(node_count(a) / b->shape.dims[0], b->shape.dims[0]));
  } else {
    a = stack_matrices(call, a, leading);
    b = stack_matrices(call, b, leading);
  }
  return build_reshape(graph, build_matmul(graph, a, b), checked_shape(call->tracer, call->span, shape));
}

// As in NumPy, a vector is a row on the left and a column on the right, and leaves no axis in the result.
static Value run_matmul(const Call *call) {
  Node *a = vector_argument(call, "a"), *b = vector_argument(call, "b");
  bool is_row = a->shape.rank == 1, is_column = b->shape.rank == 1;
  int64_t inner = a->shape.dims[a->shape.rank - 1], other = b->shape.dims[is_column ? 0 : b->shape.rank - 2];
  if (inner != other)
    fail_call(call,
              "cannot multiply %s by %s: the first has %" PRId64 " columns, and the second %" PRId64 " rows",
              describe_tensor(call, a), describe_tensor(call, b), inner, other);
  a = is_row ? build_reshape(call->graph, a, SHAPE(1, inner)) : a;
  b = is_column ? build_reshape(call->graph, b, SHAPE(inner, 1)) : b;
  Node *product = multiply_matrices(call, a, b);
  Axes added = (Axes)(is_row + 2 * is_column) << (product->shape.rank - 2);
  return tensor_value(build_reshape(call->graph, product, shape_without(product->shape, added)));
}

static Value run_dense(const Call *call) {
  Node *x = vector_argument(call, "x");
  int last = x->shape.rank - 1;
  Start start = start_by_fan(x->shape.dims[last]);
  Node *weight = main_weight(call, SHAPE(size_argument(call, "units"), x->shape.dims[last]), start);
  return tensor_value(add_bias(call, build_linear(call->graph, x, weight), last, start));
}

static Value run_embedding(const Call *call) {
  Node *ids = int_argument(call, "ids");
  check_rank(call->tracer, call->span, ids->shape.rank + 1);
  int64_t count = size_argument(call, "count");
  Node *table = main_weight(call, SHAPE(count, size_argument(call, "width")), (Start){.kind = START_NORMAL});
  ids = require_range(call->tracer, call->span, ids, 0, count - 1, "embedding: an id");
  return tensor_value(build_take(call->graph, table, ids, 0));
}

const Builtin product_builtins[] = {
    {"matmul(a, b)", .run = run_matmul},
    {"dense(x, units, bias=true, weight=none)", run_dense, .is_layer = true},
    {"embedding(ids, count, width, weight=none)", run_embedding, .is_layer = true},
    {0},
};
