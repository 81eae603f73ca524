// A layer is a product with a narrow weight, perhaps a bias, and then any arithmetic of that sum with
// constants. Layers chain where nothing else reads what passes between them.
#include "passes/chains.h"

#include <assert.h>

#include "cuda/chain/sizes.h"
#include "graph/chain.h"
#include "reverse/reverse.h"
#include "reverse/terms.h"
#include "support/card.h"

enum {
  MAX_WIDTH = 128,
  MAX_ACTIVATION_NODES = 24,
  MAX_GRADIENT_REGISTERS = 144, // of a thread, for its share of the weights' gradients
  WIDEST_IN_GROUPS = 64,
  LONG_ENOUGH = 4 // layers; a slower scheme is not worth a longer chain than this
};

typedef struct Layer {
  Node *x, *weight, *bias;
  NodeList nodes; // the sum, and what is computed from it alone
  Node *end;      // the one of these that is read from outside, or the sum if several are
  int readers;    // from outside
  struct Layer *next;
  bool follows;
} Layer;

typedef struct {
  Arena *arena;
  const Target *target;
  bool trains;
  Layer **layer_of; // by node
  LIST(Layer *) layers;
} Finder;

static Node *beneath(Node *node, Op op) {
  return node->op == op ? node->operands[0] : node;
}

// Recognises what build_linear builds.
static bool match_product(Node *node, Layer *layer) {
  Node *product = beneath(node, OP_RESHAPE);
  if (product->op != OP_MATMUL || product->shape.rank != 2 || product->operands[1]->op != OP_TRANSPOSE ||
      product->operands[1]->attr.order[0] != 1)
    return false;
  Node *rows = product->operands[0], *x = beneath(rows, OP_RESHAPE);
  int64_t in = rows->shape.dims[1], out = product->shape.dims[1];
  int last = node->shape.rank - 1;
  if (last < 0 || node->shape.dims[last] != out || max64(in, out) > MAX_WIDTH ||
      rows->shape.dims[0] * MAX_WIDTH > INT32_MAX / 2)
    return false;
  layer->x = shape_equal(x->shape, shape_with(node->shape, last, in)) && node != product ? x : rows;
  layer->weight = product->operands[1]->operands[0];
  return true;
}

static bool match_biased_product(Node *node, Layer *layer) {
  if (node->op != OP_ADD || !match_product(node->operands[0], layer))
    return false;
  Node *row = beneath(node->operands[1], OP_BROADCAST);
  int64_t out = layer->weight->shape.dims[0];
  layer->bias = beneath(row, OP_RESHAPE);
  return node_count(row) == out && row->shape.dims[row->shape.rank - 1] == out;
}

// The layer from whose nodes and constants alone a node is computed.
static Layer *activated_layer(const Finder *finder, const Node *node) {
  const OpInfo *info = &op_table[node->op];
  if (info->kind != KIND_ELEMENTWISE || !info->formula || info->cost == 0 || node->type == TYPE_INT)
    return NULL;
  Layer *layer = NULL;
  for (int at = 0; at < node->operand_count; at++) {
    Layer *own = finder->layer_of[node->operands[at]->id];
    if (own ? layer && own != layer
            : !constant_under(node->operands[at]) || node->operands[at]->type == TYPE_INT)
      return NULL;
    layer = own ? own : layer;
  }
  return layer && layer->nodes.count < MAX_ACTIVATION_NODES ? layer : NULL;
}

static void note_reader(const Finder *finder, Node *node) {
  Layer *layer = node ? finder->layer_of[node->id] : NULL;
  if (!layer)
    return;
  layer->end =
      (!layer->readers++ || layer->end == node) && node->type == TYPE_FLOAT ? node : layer->nodes.items[0];
}

// A product that a reshape or a bias follows is only the start of a layer.
static void absorb(const Finder *finder, Node *start) {
  Layer *layer = finder->layer_of[start->id];
  if (layer)
    layer->weight = NULL;
}

static void find_layer(Finder *finder, Node *node) {
  Layer found = {0}, *layer = NULL;
  if (match_biased_product(node, &found) || match_product(node, &found)) {
    if (node->op != OP_MATMUL)
      absorb(finder, node->operands[0]);
    layer = arena_copy(finder->arena, &found, sizeof found);
    PUSH(finder->arena, finder->layers, layer);
  } else {
    layer = activated_layer(finder, node);
  }
  for (int at = 0; at < node->operand_count; at++)
    if (finder->layer_of[node->operands[at]->id] != layer)
      note_reader(finder, node->operands[at]);
  finder->layer_of[node->id] = layer;
  if (layer)
    PUSH(finder->arena, layer->nodes, node);
}

static void note_results(const Finder *finder, const Trace *trace) {
  EACH (output, trace->outputs)
    note_reader(finder, output.value);
  note_reader(finder, trace->loss.values);
  EACH (metric, trace->metrics)
    note_reader(finder, metric.values);
}

static Node *copy_as_scalar(Graph *graph, const Layer *layer, Node *const *copies, const Node *node) {
  EACH (own, layer->nodes)
    if (own == node)
      return copies[own_at];
  return build_constant(graph, node->type, SCALAR_SHAPE, constant_under(node)->attr.value);
}

static ChainLayer describe_layer(Arena *arena, const Layer *layer) {
  ChainLayer described = {
      .in = layer->weight->shape.dims[1], .out = layer->weight->shape.dims[0], .biased = layer->bias};
  if (layer->end == layer->nodes.items[0])
    return described;
  Graph *graph = graph_create(arena);
  Node *copies[MAX_ACTIVATION_NODES] = {
      build_node(graph, OP_INPUT, TYPE_FLOAT, SCALAR_SHAPE, (Attributes){0}, 0, NULL)};
  int made = 1;
  for (; layer->nodes.items[made - 1] != layer->end; made++) {
    const Node *node = layer->nodes.items[made];
    Node *operands[3];
    for (int at = 0; at < node->operand_count; at++)
      operands[at] = copy_as_scalar(graph, layer, copies, node->operands[at]);
    copies[made] =
        build_node(graph, node->op, node->type, SCALAR_SHAPE, node->attr, node->operand_count, operands);
  }
  Node *slope = NULL;
  reverse_graph(graph, copies[made - 1], build_like(graph, copies[0], 1), 1, copies, &slope);

  described.activation = copies[made - 1];
  described.slope = slope ? slope : build_like(graph, copies[0], 0);
  return described;
}

// How the gradient's kernel is laid out.
typedef struct {
  int warps; // 0 where there is no gradient
  bool in_groups;
} Scheme;

static int gradient_registers(int in, int out, Scheme scheme) {
  if (scheme.in_groups)
    return max64(in, out) > WIDEST_IN_GROUPS ? MAX_GRADIENT_REGISTERS + 1 : netc_group_registers(in, out);
  return scheme.warps
             ? netc_share_height(in, out, scheme.warps) * (8 * netc_share_width(in, out, scheme.warps) + 4)
             : 0;
}

// How many layers from this one on fit the card.
static int longest_fit(const Finder *finder, const Layer *layer, Scheme scheme) {
  int count = 0, bytes = NETC_ONES_BYTES, registers = 0;
  for (; layer && count < MAX_CHAIN_LAYERS; count++, layer = layer->next) {
    int in = (int)layer->weight->shape.dims[1], out = (int)layer->weight->shape.dims[0];
    bytes += netc_layer_bytes(in, out) + netc_layer_tile_bytes(in, out, scheme.warps);
    registers += gradient_registers(in, out, scheme);
    if (bytes > card_shared_bytes(finder->target) || registers > MAX_GRADIENT_REGISTERS)
      break;
  }
  return count;
}

static Scheme choose_scheme(const Finder *finder, const Layer *layer) {
  const Scheme groups = {8, true}, large = {8, false}, small = {4, false};
  if (!finder->trains)
    return (Scheme){0};
  int in_large = longest_fit(finder, layer, large);
  if (card_is_hopper(finder->target) && longest_fit(finder, layer, groups) >= min64(in_large, LONG_ENOUGH))
    return groups;
  return in_large >= min64(longest_fit(finder, layer, small), LONG_ENOUGH) ? large : small;
}

// Makes a chain of as many layers as fit, and returns the next one.
static Layer *form_chain(const Finder *finder, Layer *layer) {
  Scheme scheme = choose_scheme(finder, layer);
  int count = longest_fit(finder, layer, scheme), warps = scheme.warps;
  if (count < 2)
    return layer->next;
  Chain *chain = NEW(finder->arena, Chain);
  NodeList operands = {0};
  PUSH(finder->arena, operands, layer->x);
  Node *end = NULL;
  for (; chain->count < count; end = layer->end, layer = layer->next) {
    chain->layers[chain->count++] = describe_layer(finder->arena, layer);
    PUSH(finder->arena, operands, layer->weight);
    if (layer->bias)
      PUSH(finder->arena, operands, layer->bias);
  }
  assert(end);
  end->op = OP_CHAIN;
  end->attr = (Attributes){.chain = chain};
  end->operands = operands.items;
  end->operand_count = operands.count;
  chain->gradient_warps = warps;
  chain->in_groups = scheme.in_groups;
  chain->parts =
      warps ? min64(ceil_div(chain_rows(end), 16LL * warps), card_multiprocessors(finder->target)) : 0;
  return layer;
}

void form_chains(const Trace *trace, const Target *target, bool trains) {
  if (!trace->graph || !target_is_narrow(target) || target->unoptimized)
    return;
  Arena *arena = trace->graph->arena;
  Finder finder = {arena, target, trains, NEW_ARRAY(arena, Layer *, trace->graph->nodes.count), {0}};
  EACH (node, trace->graph->nodes)
    find_layer(&finder, node);
  note_results(&finder, trace);
  EACH (layer, finder.layers) {
    Layer *before = finder.layer_of[layer->x->id];
    layer->follows = layer->weight && layer->readers && before && before->weight && before->readers == 1 &&
                     before->end == layer->x;
    if (layer->follows)
      before->next = layer;
  }
  EACH (first, finder.layers)
    for (Layer *layer = first->follows || !first->next ? NULL : first; layer;)
      layer = form_chain(&finder, layer);
}
