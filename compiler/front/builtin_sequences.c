// Recurrent layers and attention.
#include <inttypes.h>

#include "front/builtins.h"
#include "front/operands.h"
#include "front/weights.h"
#include "graph/compose.h"
#include "graph/sequence.h"

// Returns NULL for `none`.
static Node *lengths_argument(const Call *call, const Node *sequence, int64_t least) {
  if (!is_given(call, "lengths"))
    return NULL;
  Node *lengths = int_argument(call, "lengths");
  if (!shape_equal(lengths->shape, SHAPE(sequence->shape.dims[0])))
    fail_argument(call, "lengths", "int[%" PRId64 "], one for each row", sequence->shape.dims[0]);
  return require_range(call->tracer, call->span, lengths, least, sequence->shape.dims[1],
                       arena_printf(call->arena, "%s: a length", call->name));
}

enum { WEIGHTS_OF_A_DIRECTION = 4 };

static Node *given_weight(const Call *call, int64_t count, int64_t position, const char *leaf, Shape shape) {
  Value list = argument(call, "weights");
  if (list.kind != VALUE_LIST || list.count != count)
    fail_argument(call, "weights", "a list of %" PRId64 " tensors", count);
  Value weight = list.items[position];
  if (weight.kind != VALUE_TENSOR || !shape_equal(weight.tensor->shape, shape))
    fail_call(call, "item %" PRId64 " of `weights` stands for `%s`, so it must be float%s, not %s", position,
              leaf, shape_text(call->arena, shape), describe(call->arena, weight));
  return build_cast(call->graph, weight.tensor, TYPE_FLOAT);
}

static RecurrentWeights recurrent_weights(const Call *call, const RecurrentLayer *layer, int64_t level,
                                          bool is_reverse) {
  static const char *const kinds[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
  int64_t hidden = size_argument(call, "hidden"), rows = NETC_GATES(layer->cell) * hidden;
  Shape shapes[] = {SHAPE(rows, layer->x->shape.dims[2]), SHAPE(rows, hidden), SHAPE(rows), SHAPE(rows)};
  int64_t count = WEIGHTS_OF_A_DIRECTION * size_argument(call, "layers") * layer->directions;
  int64_t first = WEIGHTS_OF_A_DIRECTION * (level * layer->directions + is_reverse);
  Node *nodes[WEIGHTS_OF_A_DIRECTION];
  for (int at = 0; at < WEIGHTS_OF_A_DIRECTION; at++) {
    const char *leaf =
        arena_printf(call->arena, "%s_l%" PRId64 "%s", kinds[at], level, is_reverse ? "_reverse" : "");
    nodes[at] = is_given(call, "weights") ? given_weight(call, count, first + at, leaf, shapes[at])
                                          : layer_weight(call, leaf, shapes[at], start_by_fan(hidden))->node;
  }
  return (RecurrentWeights){nodes[0], nodes[1], nodes[2], nodes[3]};
}

// One level's part of a first state, or NULL for `none`.
static Node *first_state(const Call *call, const char *name, const RecurrentLayer *layer, int64_t level) {
  if (!is_given(call, name))
    return NULL;
  int64_t levels = size_argument(call, "layers"), directions = layer->directions;
  Node *all = shaped_argument(
      call, name, SHAPE(layer->x->shape.dims[0], levels * directions, size_argument(call, "hidden")));
  return levels == 1 ? all : build_slice(call->graph, all, 1, level * directions, 1, directions);
}

static Value join_states(Graph *graph, NodeList states) {
  return tensor_value(states.count == 1 ? states.items[0]
                                        : build_concat(graph, states.count, states.items, 1));
}

static netc_cell cell_of(const Call *call) {
  bool is_relu = call->builtin->variant == NETC_CELL_TANH &&
                 choice_argument(call, "activation", (const char *[]){"tanh", "relu", NULL});
  return is_relu ? NETC_CELL_RELU : (netc_cell)call->builtin->variant;
}

static Value run_recurrent(const Call *call) {
  RecurrentLayer layer = {.cell = cell_of(call), .directions = 1 + bool_argument(call, "bidirectional")};
  layer.x = ranked_argument(call, "x", 3, 3, "[N, T, F]: rows, steps and features");
  layer.lengths = lengths_argument(call, layer.x, 0);
  bool has_memory = layer.cell == NETC_CELL_LSTM;
  double rate = real_argument(call, "dropout", 0, 1);
  NodeList hidden = {0}, memory = {0};
  for (int64_t level = 0; level < size_argument(call, "layers"); level++) {
    if (level > 0 && call->tracer->training)
      layer.x = build_dropout(call->graph, call->tracer->net, layer.x, rate);
    for (int direction = 0; direction < layer.directions; direction++)
      layer.weights[direction] = recurrent_weights(call, &layer, level, direction == 1);
    layer.h0 = first_state(call, "h0", &layer, level);
    layer.c0 = has_memory ? first_state(call, "c0", &layer, level) : NULL;
    RecurrentResults results = build_recurrent(call->graph, &layer);
    layer.x = results.y;
    checked_shape(call->tracer, call->span, layer.x->shape);
    check_node_count(call->tracer, call->span, 0);
    PUSH(call->arena, hidden, results.h);
    PUSH(call->arena, memory, results.c);
  }
  Value *results = make_values(call->tracer, call->span, 3);
  results[0] = tensor_value(layer.x);
  results[1] = join_states(call->graph, hidden);
  if (has_memory)
    results[2] = join_states(call->graph, memory);
  return results_value(results, has_memory ? 3 : 2);
}

static Node *heads_argument(const Call *call, const char *name, int64_t heads) {
  Node *x = ranked_argument(call, name, 3, 3, "[N, T, heads * width]");
  if (x->shape.dims[2] % heads != 0)
    fail_call(call, "%" PRId64 " heads do not divide the last axis of `%s`, %s", heads, name,
              describe_tensor(call, x));
  return x;
}

static Value run_attention(const Call *call) {
  int64_t heads = size_argument(call, "heads");
  Node *q = heads_argument(call, "q", heads), *k = heads_argument(call, "k", heads),
       *v = heads_argument(call, "v", heads);
  if (!shape_equal(shape_with(q->shape, 1, 1), shape_with(k->shape, 1, 1)))
    fail_call(call, "`q`, %s, and `k`, %s, must have the same rows and width", describe_tensor(call, q),
              describe_tensor(call, k));
  if (!shape_equal(shape_with(k->shape, 2, 1), shape_with(v->shape, 2, 1)))
    fail_call(call, "`k`, %s, and `v`, %s, must have the same rows and steps", describe_tensor(call, k),
              describe_tensor(call, v));
  bool causal = bool_argument(call, "causal");
  return tensor_value(build_attention(call->graph, q, k, v, heads, causal, lengths_argument(call, k, 1)));
}

#define RECURRENT_FORMALS "x, hidden, layers=1, bidirectional=false, dropout=0, lengths=none, h0=none"

const Builtin sequence_builtins[] = {
    {"lstm(" RECURRENT_FORMALS ", c0=none, weights=none)", run_recurrent, .is_layer = true,
     .variant = NETC_CELL_LSTM},
    {"gru(" RECURRENT_FORMALS ", weights=none)", run_recurrent, .is_layer = true, .variant = NETC_CELL_GRU},
    {"rnn(" RECURRENT_FORMALS ", activation=\"tanh\", weights=none)", run_recurrent, .is_layer = true,
     .variant = NETC_CELL_TANH},
    {"attention(q, k, v, heads, causal=false, lengths=none)", .run = run_attention},
    {0},
};
