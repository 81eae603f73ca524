// Attention is one kernel where the target has one for its sizes, and otherwise two products and a softmax.
#include <math.h>

#include "graph/compose.h"
#include "passes/lowering.h"

enum { SAVED_Q, SAVED_K, SAVED_V, SAVED_SHARES, SAVED_ATTEND };
enum { PACKET = 8, WIDEST_HEAD = 128 }; // the kernel reads 16 bytes at a time, and keeps a head in registers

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

static Lowered compose(const Lowering *lowering) {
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

static Lowered compose_grad(const Lowering *lowering) {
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

static bool has_kernel(const Lowering *lowering) {
  int64_t columns = lowering->x[ATTENTION_Q]->shape.dims[2], width = columns / lowering->original->attr.heads;
  return target_is_narrow(lowering->target) && !lowering->target->unoptimized && width % PACKET == 0 &&
         width <= WIDEST_HEAD && lowering->x[ATTENTION_V]->shape.dims[2] == columns;
}

// Whether the kernel can read x where it lies, among the columns of a wider tensor.
static bool is_readable_slice(const Node *x) {
  return x->op == OP_SLICE && x->attr.axis == 2 && x->attr.step == 1 && x->attr.start % PACKET == 0 &&
         x->operands[0]->shape.dims[2] % PACKET == 0;
}

static Lowered fuse(const Lowering *lowering) {
  Attributes attr = lowering->original->attr;
  Node *operands[ATTENTION_OPERANDS] = {[ATTENTION_LENGTHS] = lowering->x[ATTENTION_LENGTHS]};
  for (int at = ATTENTION_Q; at <= ATTENTION_V; at++) {
    Node *x = lowering->x[at];
    operands[at] = is_readable_slice(x) ? x->operands[0] : x;
    attr.order[at] = is_readable_slice(x) ? (int32_t)x->attr.start : 0;
  }
  Shape shape = lowering->original->shape;
  Node *call = build_node(lowering->graph, OP_ATTEND, TYPE_FLOAT, shape, attr, ATTENTION_OPERANDS, operands);
  return (Lowered){.results = {build_result(lowering->graph, call, ATTEND_Y, TYPE_FLOAT, shape)},
                   .saved = {[SAVED_ATTEND] = call}};
}

// Whether q, k and v are the three thirds of one tensor, in any order.
static bool attends_jointly(const Node *attend) {
  int64_t columns = attend->shape.dims[2];
  unsigned thirds = 0;
  for (int at = ATTENTION_Q; at <= ATTENTION_V; at++) {
    const Node *x = attend->operands[at];
    if (x == attend->operands[0] && x->shape.dims[2] == 3 * columns && attend->attr.order[at] % columns == 0)
      thirds |= 1U << attend->attr.order[at] / columns;
  }
  return thirds == 7;
}

static Lowered fuse_grad(const Lowering *lowering) {
  Graph *graph = lowering->graph;
  Node *attend = lowering->forward->saved[SAVED_ATTEND], *const *x = attend->operands;
  const int64_t *dims = attend->shape.dims;
  Node *log_totals =
      build_result(graph, attend, ATTEND_LOG_TOTALS, TYPE_FLOAT, SHAPE(dims[0], attend->attr.heads, dims[1]));
  Node *operands[] = {x[ATTENTION_Q],
                      x[ATTENTION_K],
                      x[ATTENTION_V],
                      x[ATTENTION_LENGTHS],
                      lowering->forward->results[ATTEND_Y],
                      log_totals,
                      lowering->x[ATTENTION_DY]};
  Attributes attr = attend->attr;
  attr.slot = attends_jointly(attend);
  Node *call =
      build_node(graph, OP_ATTEND_GRAD, TYPE_FLOAT, attend->shape, attr, COUNT_OF(operands), operands);
  Node *joint = attr.slot ? build_result(graph, call, ATTENTION_Q, TYPE_FLOAT, x[ATTENTION_Q]->shape) : NULL;
  Lowered lowered = {0};
  for (int at = ATTENTION_Q; at <= ATTENTION_V; at++)
    lowered.results[at] = joint ? build_slice(graph, joint, 2, attr.order[at], 1, dims[2])
                                : build_result(graph, call, at, TYPE_FLOAT, lowering->x[at]->shape);
  return lowered;
}

Lowered lower_attention(const Lowering *lowering) {
  return has_kernel(lowering) ? fuse(lowering) : compose(lowering);
}

Lowered lower_attention_grad(const Lowering *lowering) {
  return has_kernel(lowering) ? fuse_grad(lowering) : compose_grad(lowering);
}
