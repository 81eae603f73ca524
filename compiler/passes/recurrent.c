// Only the recurrence of a layer has to go step by step. The rest is products over all steps at once.
#include "graph/compose.h"
#include "passes/lowering.h"

enum { SAVED_X, SAVED_SCAN };

typedef struct {
  Shape sequence; // [N, T, D * H]
  Shape state;    // [N, D, H]
  Shape gates;    // [N, T, D, G * H]
  Shape sums;     // [N, T, D, S * H]
} LayerShapes;

static LayerShapes layer_shapes(const Lowering *lowering) {
  const int64_t *x = lowering->x[RECURRENT_X]->shape.dims;
  const int64_t *weights = lowering->x[RECURRENT_WEIGHT_HH]->shape.dims;
  int64_t directions = weights[0], hidden = weights[2];
  return (LayerShapes){SHAPE(x[0], x[1], directions * hidden), SHAPE(x[0], directions, hidden),
                       SHAPE(x[0], x[1], directions, weights[1]),
                       SHAPE(x[0], x[1], directions, NETC_SUMS(lowering->original->attr.cell) * hidden)};
}

// Merges the first two axes into one, and the others into `rank` - 1.
static Node *merge_leading(Graph *graph, Node *x, int rank) {
  int64_t first = x->shape.dims[0] * x->shape.dims[1], rest = node_count(x) / first;
  int64_t middle = x->shape.dims[2];
  return build_reshape(graph, x, rank == 2 ? SHAPE(first, rest) : SHAPE(first, middle, rest / middle));
}

// Padding may hold NaN, which a zero gradient would not cancel.
static Node *without_padding(Graph *graph, Node *x, Node *lengths) {
  if (!node_is_given(lengths))
    return x;
  Node *is_real = build_within_length(graph, shape_with(x->shape, 2, 1), 1, lengths);
  return build_where(graph, is_real, x, build_like(graph, x, 0));
}

Lowered lower_recurrent(const Lowering *lowering) {
  Graph *graph = lowering->graph;
  Node *const *x = lowering->x;
  LayerShapes shapes = layer_shapes(lowering);
  Node *steps = merge_leading(graph, without_padding(graph, x[RECURRENT_X], x[RECURRENT_LENGTHS]), 2);
  Node *inputs = build_linear(graph, steps, merge_leading(graph, x[RECURRENT_WEIGHT_IH], 2));
  Node *operands[] = {[SCAN_INPUTS] = build_reshape(graph, inputs, shapes.gates),
                      [SCAN_WEIGHTS] = x[RECURRENT_WEIGHT_HH],
                      [SCAN_BIAS_IH] = x[RECURRENT_BIAS_IH],
                      [SCAN_BIAS_HH] = x[RECURRENT_BIAS_HH],
                      [SCAN_LENGTHS] = x[RECURRENT_LENGTHS],
                      [SCAN_H0] = x[RECURRENT_H0],
                      [SCAN_C0] = x[RECURRENT_C0]};
  Node *scan = build_node(graph, OP_SCAN, TYPE_FLOAT, shapes.sequence, lowering->original->attr,
                          COUNT_OF(operands), operands);
  Lowered lowered = {.saved = {[SAVED_X] = steps, [SAVED_SCAN] = scan}};
  for (int slot = SCAN_Y; slot <= SCAN_C; slot++)
    lowered.results[slot] =
        build_result(graph, scan, slot, TYPE_FLOAT, slot == SCAN_Y ? shapes.sequence : shapes.state);
  return lowered;
}

static Node *build_scan_grad(const Lowering *lowering, const LayerShapes *shapes) {
  Graph *graph = lowering->graph;
  Node *const *x = lowering->x, *scan = lowering->forward->saved[SAVED_SCAN];
  Node *sums = build_result(graph, scan, SCAN_SUMS, TYPE_FLOAT, shapes->sums);
  Node *memory = NETC_GATES(scan->attr.cell) > 1
                     ? build_result(graph, scan, SCAN_MEMORY, TYPE_FLOAT, shapes->sequence)
                     : build_absent(graph);
  Node *operands[] = {
      x[RECURRENT_DY], x[RECURRENT_DH], x[RECURRENT_DC], x[RECURRENT_WEIGHT_HH], x[RECURRENT_LENGTHS], sums,
      memory};
  return build_node(graph, OP_SCAN_GRAD, TYPE_FLOAT, shapes->gates, scan->attr, COUNT_OF(operands), operands);
}

static Node *sum_over_steps(Graph *graph, Node *gates, const Node *bias) {
  return build_reshape(graph, build_reduce(graph, OP_SUM, merge_leading(graph, gates, 2), AXIS(0)),
                       bias->shape);
}

static Node *build_weight_hh_grad(const Lowering *lowering, const LayerShapes *shapes, Node *dproducts) {
  Graph *graph = lowering->graph;
  Node *previous = build_result(graph, lowering->forward->saved[SAVED_SCAN], SCAN_PREVIOUS, TYPE_FLOAT,
                                shape_with(shapes->gates, 3, shapes->state.dims[2]));
  Node *left = build_move_axis(graph, merge_leading(graph, dproducts, 3), 0, 2);
  return build_matmul(graph, left, build_move_axis(graph, merge_leading(graph, previous, 3), 0, 1));
}

Lowered lower_recurrent_grad(const Lowering *lowering) {
  Graph *graph = lowering->graph;
  Node *const *x = lowering->x;
  LayerShapes shapes = layer_shapes(lowering);
  Node *call = build_scan_grad(lowering, &shapes);
  Node *dinputs = build_result(graph, call, SCAN_DINPUTS, TYPE_FLOAT, shapes.gates);
  Node *dproducts = call->attr.cell == NETC_CELL_GRU
                        ? build_result(graph, call, SCAN_DPRODUCTS, TYPE_FLOAT, shapes.gates)
                        : dinputs;
  Node *flat = merge_leading(graph, dinputs, 2);
  Node *dx = build_matmul(graph, flat, merge_leading(graph, x[RECURRENT_WEIGHT_IH], 2));
  Node *dweight_ih = build_matmul(graph, build_swap_last(graph, flat), lowering->forward->saved[SAVED_X]);

  Lowered lowered = {0};
  Node **gradients = lowered.results;
  gradients[RECURRENT_X] = build_reshape(graph, dx, x[RECURRENT_X]->shape);
  gradients[RECURRENT_H0] = build_result(graph, call, SCAN_DH0, TYPE_FLOAT, shapes.state);
  gradients[RECURRENT_C0] = build_result(graph, call, SCAN_DC0, TYPE_FLOAT, shapes.state);
  gradients[RECURRENT_WEIGHT_IH] = build_reshape(graph, dweight_ih, x[RECURRENT_WEIGHT_IH]->shape);
  gradients[RECURRENT_WEIGHT_HH] = build_weight_hh_grad(lowering, &shapes, dproducts);
  gradients[RECURRENT_BIAS_IH] = sum_over_steps(graph, dinputs, x[RECURRENT_BIAS_IH]);
  gradients[RECURRENT_BIAS_HH] = sum_over_steps(graph, dproducts, x[RECURRENT_BIAS_HH]);
  return lowered;
}
