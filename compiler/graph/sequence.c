#include "graph/sequence.h"

#include "graph/build.h"

Node *build_optional(Graph *graph, Node *node) {
  return node ? node : build_absent(graph);
}

static Node *stack(Graph *graph, int count, Node *first, Node *second) {
  Node *parts[] = {first, second};
  Node *joined = count > 1 ? build_concat(graph, count, parts, 0) : first;
  return build_reshape(graph, joined, shape_insert(first->shape, 0, count));
}

RecurrentResults build_recurrent(Graph *graph, const RecurrentLayer *layer) {
  const RecurrentWeights *first = &layer->weights[0], *second = &layer->weights[1];
  int directions = layer->directions;
  Node *operands[RECURRENT_OPERANDS] = {[RECURRENT_X] = layer->x};
  operands[RECURRENT_H0] = build_optional(graph, layer->h0);
  operands[RECURRENT_C0] = build_optional(graph, layer->c0);
  operands[RECURRENT_WEIGHT_IH] = stack(graph, directions, first->weight_ih, second->weight_ih);
  operands[RECURRENT_WEIGHT_HH] = stack(graph, directions, first->weight_hh, second->weight_hh);
  operands[RECURRENT_BIAS_IH] = stack(graph, directions, first->bias_ih, second->bias_ih);
  operands[RECURRENT_BIAS_HH] = stack(graph, directions, first->bias_hh, second->bias_hh);
  operands[RECURRENT_LENGTHS] = build_optional(graph, layer->lengths);

  int64_t hidden = first->weight_hh->shape.dims[1];
  Shape sequence = shape_with(layer->x->shape, 2, directions * hidden);
  Shape state = SHAPE(sequence.dims[0], directions, hidden);
  Node *call = build_node(graph, OP_RECURRENT, TYPE_FLOAT, sequence, (Attributes){.cell = layer->cell},
                          RECURRENT_OPERANDS, operands);
  RecurrentResults results = {.y = build_result(graph, call, RECURRENT_Y, TYPE_FLOAT, sequence)};
  results.h = build_result(graph, call, RECURRENT_H, TYPE_FLOAT, state);
  if (layer->cell == NETC_CELL_LSTM)
    results.c = build_result(graph, call, RECURRENT_C, TYPE_FLOAT, state);
  return results;
}

Node *build_attention(Graph *graph, Node *q, Node *k, Node *v, int64_t heads, bool causal, Node *lengths) {
  return build_node(graph, OP_ATTENTION, TYPE_FLOAT, shape_with(q->shape, 2, v->shape.dims[2]),
                    (Attributes){.heads = heads, .causal = causal}, ATTENTION_OPERANDS,
                    (Node *[]){q, k, v, build_optional(graph, lengths)});
}
