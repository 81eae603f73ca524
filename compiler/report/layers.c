#include "report/layers.h"

#include <string.h>

#include "graph/flops.h"

static bool is_weight(const Node *node) {
  return node->op == OP_STATE && node->attr.state->role == ROLE_WEIGHT;
}

// What depends on no input and no weight is only a constant of the layers that read it.
static bool belongs_in_layer(const Node *node, Layer *const *layer_of) {
  for (int at = 0; at < node->operand_count; at++)
    if (layer_of[node->operands[at]->id] || is_weight(node->operands[at]))
      return node_kind(node) != KIND_EFFECT;
  return node->op == OP_INPUT;
}

static Layer *layer_for(Outline *outline, const Net *net, const Node *node) {
  bool is_input = node->op == OP_INPUT;
  const char *name = is_input ? net->inputs.items[node->attr.slot].name : node->origin.name;
  Layer *layer = outline->layers.count > 0 ? outline->layers.items[outline->layers.count - 1] : NULL;
  if (layer && strcmp(layer->name, name) == 0 && !is_input)
    return layer;
  layer = NEW(net->arena, Layer);
  *layer = (Layer){.number = outline->layers.count, .name = name, .is_input = is_input};
  PUSH(net->arena, outline->layers, layer);
  return layer;
}

// A layer shows the shape of its last value, but an input its own and a recurrent layer its sequence's.
static void add_to_layer(Layer *layer, const Node *node) {
  if (!layer->last || (node->op != OP_RESULT && !layer->is_input))
    layer->last = node;
  layer->flops += node_flops(node);
}

static void add_source(Arena *arena, Layer *source, Layer *reader) {
  if (!source || source == reader || source->last_reader == reader)
    return;
  source->last_reader = reader;
  PUSH(arena, reader->sources, source);
}

Outline outline_net(const Net *net) {
  bool evaluates = net->programs[NETC_PREDICT].results.count == 0 && net->programs[NETC_EVALUATE].graph;
  Outline outline = {.program = &net->programs[evaluates ? NETC_EVALUATE : NETC_PREDICT]};
  const Graph *graph = outline.program->graph;
  outline.of_results = NEW_ARRAY(net->arena, const Layer *, outline.program->results.count);
  Layer **layer_of = NEW_ARRAY(net->arena, Layer *, graph->nodes.count);
  EACH (node, graph->nodes) {
    if (node->op == OP_OUTPUT)
      outline.of_results[node->attr.slot] = layer_of[node->operands[0]->id];
    if (!belongs_in_layer(node, layer_of))
      continue;
    Layer *layer = layer_of[node->id] = layer_for(&outline, net, node);
    add_to_layer(layer, node);
    for (int at = 0; at < node->operand_count; at++) {
      const Node *operand = node->operands[at];
      if (is_weight(operand) && !layer_of[operand->id]) { // it counts for its first reader
        layer_of[operand->id] = layer;
        layer->weights += node_count(operand);
      }
      add_source(net->arena, layer_of[operand->id], layer);
    }
  }
  return outline;
}

const char *printable(Arena *arena, const char *text) {
  char *copy = arena_printf(arena, "%s", text);
  for (char *at = copy; *at; at++)
    if ((unsigned char)*at < ' ' || *at == 0x7f)
      *at = ' ';
  return copy;
}
