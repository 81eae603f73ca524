// Only the recurrence of a layer has to go step by step. The rest is products over all steps at once.
#include <math.h>

#include "cuda/scan/sizes.h"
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

// x [N, T, F] by weight_ih, as [N, T, D, G * H].
static Node *build_inputs(const Lowering *lowering, Node *x) {
  Graph *graph = lowering->graph;
  Node *weights = merge_leading(graph, lowering->x[RECURRENT_WEIGHT_IH], 2);
  return build_reshape(graph, build_linear(graph, merge_leading(graph, x, 2), weights),
                       shape_with(layer_shapes(lowering).gates, 1, x->shape.dims[1]));
}

static Lowered build_scan(const Lowering *lowering, Node *inputs, Node *lengths, Node *h0, Node *c0) {
  Graph *graph = lowering->graph;
  Node *const *x = lowering->x;
  LayerShapes shapes = layer_shapes(lowering);
  Shape sequence = shape_with(shapes.sequence, 1, inputs->shape.dims[1]);
  Node *operands[] = {[SCAN_INPUTS] = inputs,
                      [SCAN_WEIGHTS] = x[RECURRENT_WEIGHT_HH],
                      [SCAN_BIAS_IH] = x[RECURRENT_BIAS_IH],
                      [SCAN_BIAS_HH] = x[RECURRENT_BIAS_HH],
                      [SCAN_LENGTHS] = lengths,
                      [SCAN_H0] = h0,
                      [SCAN_C0] = c0};
  Attributes attr = {.cell = lowering->original->attr.cell, .slot = lowering->overlap};
  Node *scan = build_node(graph, OP_SCAN, TYPE_FLOAT, sequence, attr, COUNT_OF(operands), operands);
  Lowered lowered = {.saved = {[SAVED_SCAN] = scan}};
  for (int slot = SCAN_Y; slot <= SCAN_C; slot++)
    lowered.results[slot] =
        build_result(graph, scan, slot, TYPE_FLOAT, slot == SCAN_Y ? sequence : shapes.state);
  return lowered;
}

static Node *lengths_within(Graph *graph, Node *lengths, int64_t first, int64_t count) {
  if (!node_is_given(lengths))
    return lengths;
  return build_ternary(graph, OP_CLAMP, build_with_number(graph, OP_SUB, lengths, (double)first),
                       build_like(graph, lengths, 0), build_like(graph, lengths, (double)count));
}

// With more parts the follower starts sooner, but each costs as much as a few steps.
static Lowered lower_in_parts(const Lowering *lowering) {
  enum { MOST_PARTS = 16, STEPS_A_START = 7 };
  Graph *graph = lowering->graph;
  Node *const *x = lowering->x, *outputs[MOST_PARTS];
  int64_t steps = x[RECURRENT_X]->shape.dims[1];
  int parts = (int)min64(MOST_PARTS, lround(sqrt((double)steps / STEPS_A_START)));
  Node *all_inputs = lowering->overlap == SCAN_LEADS ? build_inputs(lowering, x[RECURRENT_X]) : NULL;
  Lowered last = {.results = {[SCAN_H] = x[RECURRENT_H0], [SCAN_C] = x[RECURRENT_C0]}};
  for (int part = 0; part < parts; part++) {
    int64_t first = steps * part / parts, count = steps * (part + 1) / parts - first;
    Node *slice = build_slice(graph, all_inputs ? all_inputs : x[RECURRENT_X], 1, first, 1, count);
    Node *c = lowering->original->attr.cell == NETC_CELL_LSTM ? last.results[SCAN_C] : x[RECURRENT_C0];
    last = build_scan(lowering, all_inputs ? slice : build_inputs(lowering, slice),
                      lengths_within(graph, x[RECURRENT_LENGTHS], first, count), last.results[SCAN_H], c);
    outputs[part] = last.results[SCAN_Y];
  }
  last.results[SCAN_Y] = build_concat(graph, parts, outputs, 1);
  return last;
}

Lowered lower_recurrent(const Lowering *lowering) {
  if (lowering->overlap != SCAN_ALONE)
    return lower_in_parts(lowering);
  Node *const *x = lowering->x;
  Node *steps = without_padding(lowering->graph, x[RECURRENT_X], x[RECURRENT_LENGTHS]);
  Lowered lowered = build_scan(lowering, build_inputs(lowering, steps), x[RECURRENT_LENGTHS], x[RECURRENT_H0],
                               x[RECURRENT_C0]);
  lowered.saved[SAVED_X] = merge_leading(lowering->graph, steps, 2);
  return lowered;
}

// Whether the layer leaves half of the card idle for long enough, as a few rows in one cluster each do.
static bool can_overlap(const Node *layer) {
  enum { LEAST_STEPS = 64, MOST_ROWS = 8 };
  const int64_t *weights = layer->operands[RECURRENT_WEIGHT_HH]->shape.dims;
  return weights[0] == 1 && weights[2] <= NETC_LARGEST_CLUSTER * NETC_BLOCK_UNITS &&
         layer->shape.dims[0] <= MOST_ROWS && layer->shape.dims[1] >= LEAST_STEPS;
}

// The layer whose output this one reads, or NULL.
static const Node *layer_below(const Node *layer) {
  const Node *x = layer->operands[RECURRENT_X];
  while (x->op == OP_COPY)
    x = x->operands[0];
  bool is_output = x->op == OP_RESULT && x->attr.slot == RECURRENT_Y && x->operands[0]->op == OP_RECURRENT;
  return is_output ? x->operands[0] : NULL;
}

ScanOverlap *pair_layers(const Graph *graph, const Target *target) {
  ScanOverlap *overlaps = NEW_ARRAY(graph->arena, ScanOverlap, graph->nodes.count);
  bool pays = target->device == DEVICE_CUDA && target->compute_capability >= 90 &&
              target->precision != PRECISION_F64 && !target->unoptimized;
  const bool *live = graph_live_nodes(graph);
  EACH (node, graph->nodes)
    pays &= !(live[node->id] && node->op == OP_RECURRENT_GRAD);
  EACH (node, graph->nodes) {
    const Node *below = pays && live[node->id] && node->op == OP_RECURRENT ? layer_below(node) : NULL;
    if (below && overlaps[below->id] == SCAN_ALONE && can_overlap(below) && can_overlap(node))
      overlaps[below->id] = SCAN_LEADS, overlaps[node->id] = SCAN_FOLLOWS;
  }
  return overlaps;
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
