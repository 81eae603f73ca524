// RNN, GRU and LSTM. ONNX puts time first and orders the gates in its own way.
#include <string.h>
#include <strings.h>

#include "onnx/layers.h"
#include "onnx/operators.h"
#include "onnx/pieces.h"
#include "onnx/views.h"

enum { X, W, R, B, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES };

typedef struct {
  const char *function;
  int gates;
  int order[4]; // where ONNX has each of the language's gates
  const char *activations[3];
} Cell;

static const Cell cells[] = {
    {"rnn", 1, {0}, {"Tanh"}},
    {"gru", 3, {1, 0, 2}, {"Sigmoid", "Tanh"}},
    {"lstm", 4, {0, 2, 3, 1}, {"Sigmoid", "Tanh", "Tanh"}},
};

typedef struct {
  const Cell *cell;
  int directions;
  int64_t hidden;
  bool rows_first;
  Tensor *x; // [N, T, F]
  LayerWeight weights[8];
} Recurrence;

static Tensor *input_of_shape(Importer *in, int position, Sizes shape) {
  Tensor *x = ranked_input(in, position, shape.rank, shape.rank);
  for (int axis = 0; axis < shape.rank; axis++)
    require_same_size(in, x->shape.at[axis], shape.at[axis],
                      TEXT(in, "input %d and the layer's sizes", position));
  return x;
}

static Tensor *in_our_order(Importer *in, const Recurrence *layer, Tensor *stacked, int64_t first) {
  Tensor *gates[4];
  for (int at = 0; at < layer->cell->gates; at++)
    gates[at] = part_of(in, stacked, 0, first + layer->cell->order[at] * layer->hidden, layer->hidden);
  return joined(in, gates, layer->cell->gates, 0);
}

static void read_weights(Importer *in, Recurrence *layer) {
  static const char *const kinds[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
  int64_t rows = layer->cell->gates * layer->hidden;
  Number directions = constant(layer->directions), height = constant((double)rows);
  Sizes biases = SIZES(directions, constant(2 * height.value));
  Tensor *b = optional_input(in, B) ? input_of_shape(in, B, biases)
                                    : filled_tensor(in, layer->x->type, biases, constant(0));
  Tensor *stacks[] = {input_of_shape(in, W, SIZES(directions, height, layer->x->shape.at[2])),
                      input_of_shape(in, R, SIZES(directions, height, constant((double)layer->hidden))), b,
                      b};
  for (int direction = 0; direction < layer->directions; direction++)
    for (int kind = 0; kind < COUNT_OF(kinds); kind++)
      layer->weights[COUNT_OF(kinds) * direction + kind] = (LayerWeight){
          .leaf = TEXT(in, "%s_l0%s", kinds[kind], direction ? "_reverse" : ""),
          .tensor = in_our_order(in, layer, indexed(in, stacks[kind], 0, direction), kind == 3 ? rows : 0)};
}

static bool names_activation(ProtobufCBinaryData given, const char *name) {
  return given.len == strlen(name) && strncasecmp((const char *)given.data, name, given.len) == 0;
}

static bool activations_are(const Onnx__AttributeProto *given, const Recurrence *layer,
                            const char *const *names) {
  size_t count = names[2] ? 3 : names[1] ? 2 : 1;
  bool same = given->n_strings >= count * (size_t)layer->directions;
  for (size_t at = 0; same && at < count * (size_t)layer->directions; at++)
    same = names_activation(given->strings[at], names[at % count]);
  return same;
}

static const char *with_activation(Importer *in, const char *arguments, const Recurrence *layer) {
  const Onnx__AttributeProto *given = find_attribute(in, "activations");
  if (!given || activations_are(given, layer, layer->cell->activations))
    return arguments;
  if (layer->cell->gates > 1 || !activations_are(given, layer, (const char *[3]){"Relu"}))
    refuse(in, "attribute `activations` is supported only at its default, or as Relu in an RNN");
  return with_argument(in, arguments, "activation=\"relu\"");
}

static bool is_absent_or_zero(Importer *in, int position) {
  Tensor *x = optional_input(in, position);
  double value;
  return !x || (!x->is_weight && is_uniform(in, x, &value) && value == 0);
}

static const char *with_state(Importer *in, const char *arguments, const Recurrence *layer, int position,
                              const char *name) {
  if (is_absent_or_zero(in, position))
    return arguments;
  Tensor *state = ranked_input(in, position, 3, 3);
  state = layer->rows_first ? state : TRANSPOSED(in, state, 1, 0, 2);
  return with_argument(
      in, arguments, "%s=%s", name,
      refer(in, expanded(in, state, SIZES(layer->x->shape.at[0], constant(1), constant(1)))));
}

static const char *arguments_of(Importer *in, const Recurrence *layer) {
  const char *arguments =
      TEXT(in, "%d%s", (int)layer->hidden, layer->directions == 2 ? ", bidirectional=true" : "");
  if (optional_input(in, LENGTHS))
    arguments = with_argument(in, arguments, "lengths=%s", refer(in, input(in, LENGTHS)));
  arguments = with_state(in, with_state(in, arguments, layer, INITIAL_H, "h0"), layer, INITIAL_C, "c0");
  return with_activation(in, arguments, layer);
}

static Tensor *call_layer(Importer *in, const Recurrence *layer) {
  Sizes shape = sizes_with(layer->x->shape, 2, constant((double)(layer->directions * layer->hidden)));
  Layer call = {layer->cell->function, arguments_of(in, layer), NULL, .x = layer->x, .shape = shape};
  call.may_stack = is_absent_or_zero(in, INITIAL_H) && is_absent_or_zero(in, INITIAL_C);
  int count = 4 * layer->directions;
  bool resets_first = layer->cell->gates == 3 && !int_attribute(in, "linear_before_reset", 0);
  Tensor *y = resets_first ? NULL : owning_layer(in, &call, layer->weights, count);
  if (y)
    return y;
  const char *list = NULL;
  for (int at = 0; at < count; at++)
    list = with_argument(in, list, "%s", refer(in, layer->weights[at].tensor));
  return call_tensor(in, shape, resets_first ? "gru_reset_first" : call.function, layer->x,
                     with_argument(in, call.arguments, "weights=[%s]", list ? list : ""));
}

// The last states are later results of the call. The second can be named only if the first is.
static void give_states(Importer *in, const Recurrence *layer, Tensor *y) {
  Sizes shape = SIZES(y->shape.at[0], constant(layer->directions), constant((double)layer->hidden));
  const char *text = refer(in, y);
  for (int at = 1; at <= (layer->cell->gates == 4 ? 2 : 1); at++) {
    Tensor *state = term_tensor(in, y->type, shape, (Term){TERM_STATE, at == 1 ? "h" : "c", .text = text});
    text = TEXT(in, "%s%s", text, refer(in, state));
    give_output(in, at, layer->rows_first ? state : TRANSPOSED(in, state, 1, 0, 2));
  }
}

static Tensor *translate_recurrent(Importer *in) {
  Recurrence layer = {.cell = cells, .rows_first = int_attribute(in, "layout", 0)};
  while (strcmp(layer.cell->function, in->row->function) != 0)
    layer.cell++;
  bool is_reverse = attribute_is(in, "direction", "", "reverse");
  layer.directions = 1 + attribute_is(in, "direction", "", "bidirectional");
  layer.hidden = fixed_integer(in, ranked_input(in, R, 3, 3)->shape.at[2], "hidden_size");
  require_same_size(in, constant((double)int_attribute(in, "hidden_size", layer.hidden)),
                    constant((double)layer.hidden), "`hidden_size` and the weights");
  find_attribute(in, "input_forget");    // it has one supported value
  find_attribute(in, "output_sequence"); // it allowed what is now always allowed
  if (!is_absent_or_zero(in, PEEPHOLES))
    refuse(in, "input `P`, the peepholes, is not supported");
  if (is_reverse && optional_input(in, LENGTHS))
    refuse(in, "`direction=reverse` is not supported together with `sequence_lens`");
  layer.x = ranked_input(in, X, 3, 3);
  layer.x = layer.rows_first ? layer.x : TRANSPOSED(in, layer.x, 1, 0, 2);
  layer.x = is_reverse ? flipped(in, layer.x, 1) : layer.x;
  read_weights(in, &layer);

  Tensor *y = call_layer(in, &layer);
  give_states(in, &layer, y);
  y = is_reverse ? flipped(in, y, 1) : y;
  y = reshaped(
      in, y,
      SIZES(y->shape.at[0], y->shape.at[1], constant(layer.directions), constant((double)layer.hidden)));
  return layer.rows_first ? y : TRANSPOSED(in, y, 1, 2, 0, 3);
}

#define RECURRENT "activations direction=forward|reverse|bidirectional hidden_size layout output_sequence"

const Operator recurrent_operators[] = {
    {"RNN", translate_recurrent, 6, RECURRENT, .function = "rnn"},
    {"GRU", translate_recurrent, 6, RECURRENT " linear_before_reset", .function = "gru"},
    {"LSTM", translate_recurrent, 8, RECURRENT " input_forget=0", .function = "lstm"},
    {0},
};
