// Attention is one kernel where the target has one for its sizes, and otherwise two products and a softmax.
#include <math.h>

#include "graph/compose.h"
#include "passes/lowering.h"

enum { SAVED_Q, SAVED_K, SAVED_V, SAVED_SHARES };

// [N, T, heads * W] to [N * heads, T, W].
static Node *split_heads(Graph *graph, Node *x, int64_t heads) {
  int64_t rows = x->shape.dims[0], steps = x->shape.dims[1], width = x->shape.dims[2] / heads;
  Node *moved = build_move_axis(graph, build_reshape(graph, x, SHAPE(rows, steps, heads, width)), 2, 1);
  return build_reshape(graph, moved, SHAPE(rows * heads, steps, width));
}

static Shape by_head(const Node *x, int64_t heads) {
  return shape_insert(shape_with(x->shape, 0, x->shape.dims[0] / heads), 1, heads);
}

static Node *join_heads(Graph *graph, Node *x, int64_t heads) {
  Node *moved = build_move_axis(graph, build_reshape(graph, x, by_head(x, heads)), 1, 2);
  return build_reshape(graph, moved, SHAPE(moved->shape.dims[0], x->shape.dims[1], heads * x->shape.dims[2]));
}

static Node *scale_by_width(Graph *graph, Node *x) {
  return build_with_number(graph, OP_MUL, x, 1 / sqrt((double)x->shape.dims[2]));
}

static Node *hide_unless(Graph *graph, Node *visible, Node *scores) {
  return build_where(graph, visible, scores, build_like(graph, scores, -INFINITY));
}

static Node *hide_keys(const Lowering *lowering, Node *flat) {
  Graph *graph = lowering->graph;
  Node *lengths = lowering->x[ATTENTION_LENGTHS];
  Shape shape = by_head(flat, lowering->original->attr.heads);
  Node *scores = build_reshape(graph, flat, shape);
  if (lowering->original->attr.causal) {
    Node *key = build_iota(graph, shape, 3), *query = build_iota(graph, shape, 2);
    scores = hide_unless(graph, build_binary(graph, OP_LE, key, query), scores);
  }
  if (node_is_given(lengths))
    scores = hide_unless(graph, build_within_length(graph, shape, 3, lengths), scores);
  return build_reshape(graph, scores, flat->shape);
}

Lowered lower_attention(const Lowering *lowering) {
  Graph *graph = lowering->graph;
  int64_t heads = lowering->original->attr.heads;
  Node *q = scale_by_width(graph, split_heads(graph, lowering->x[ATTENTION_Q], heads));
  Node *k = split_heads(graph, lowering->x[ATTENTION_K], heads);
  Node *v = split_heads(graph, lowering->x[ATTENTION_V], heads);
  Node *shares =
      build_softmax(graph, hide_keys(lowering, build_matmul(graph, q, build_swap_last(graph, k))), 2);
  return (Lowered){.results = {join_heads(graph, build_matmul(graph, shares, v), heads)},
                   .saved = {[SAVED_Q] = q, [SAVED_K] = k, [SAVED_V] = v, [SAVED_SHARES] = shares}};
}

Lowered lower_attention_grad(const Lowering *lowering) {
  Graph *graph = lowering->graph;
  int64_t heads = lowering->original->attr.heads;
  Node *const *saved = lowering->forward->saved, *shares = saved[SAVED_SHARES];
  Node *dy = split_heads(graph, lowering->x[ATTENTION_DY], heads);
  Node *dshares = build_matmul(graph, dy, build_swap_last(graph, saved[SAVED_V]));
  Node *expected = build_reduce(graph, OP_SUM, build_mul(graph, shares, dshares), AXIS(2));
  Node *dscores = build_mul(graph, shares, build_sub(graph, dshares, expected));

  Lowered lowered = {0};
  lowered.results[ATTENTION_Q] = scale_by_width(graph, build_matmul(graph, dscores, saved[SAVED_K]));
  lowered.results[ATTENTION_K] = build_matmul(graph, build_swap_last(graph, dscores), saved[SAVED_Q]);
  lowered.results[ATTENTION_V] = build_matmul(graph, build_swap_last(graph, shares), dy);
  for (int at = ATTENTION_Q; at <= ATTENTION_V; at++)
    lowered.results[at] = join_heads(graph, lowered.results[at], heads);
  return lowered;
}
