#include "programs/totals.h"

#include "graph/compose.h"

static Node *build_number(Graph *graph, double value) {
  return build_constant(graph, TYPE_FLOAT, SCALAR_SHAPE, value);
}

Total build_total(Graph *graph, Average average, Node *mask) {
  Node *values = average.values, *weights = average.weights;
  if (!values) {
    Node *zero = build_number(graph, 0);
    return (Total){zero, zero};
  }
  graph->origin = (Origin){average.span, average.name, PHASE_FORWARD};
  if (mask)
    weights = build_zero_unless(graph, mask, weights ? weights : build_like(graph, values, 1));
  if (weights) {
    Node *counts = build_with_number(graph, OP_NE, weights, 0);
    values = build_zero_unless(graph, counts, build_mul(graph, values, weights));
  }
  Node *sum = build_sum_all(graph, values);
  return (Total){sum,
                 weights ? build_sum_all(graph, weights) : build_number(graph, (double)node_count(values))};
}

Node *build_per_weight(Graph *graph, Node *x, Total total) {
  Node *weightless = build_with_number(graph, OP_EQ, total.weight, 0);
  return build_div(graph, x, build_where(graph, weightless, build_number(graph, 1), total.weight));
}

Node *build_totals_table(Graph *graph, TotalList totals) {
  NodeList cells = {0};
  EACH (total, totals) {
    PUSH(graph->arena, cells, build_reshape(graph, total.sum, SHAPE(1)));
    PUSH(graph->arena, cells, build_reshape(graph, total.weight, SHAPE(1)));
  }
  return build_reshape(graph, build_concat(graph, cells.count, cells.items, 0), SHAPE(totals.count, 2));
}
