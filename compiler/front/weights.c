#include "front/weights.h"

#include <math.h>
#include <string.h>

#include "graph/compose.h"

typedef struct {
  State *state;
  Node *first_value; // in the init graph
  const Tracer *last_user;
  Span last_use;
} Entry;

static void check_same_shape(Tracer *tracer, const char *name, const State *state, const State *earlier) {
  if (!shape_equal(state->shape, earlier->shape))
    fail_with_note(
        tracer, state->span,
        arena_printf(tracer->arena, "the weight `%s` is shared, but needs shape %s here", name,
                     shape_text(tracer->arena, state->shape)),
        earlier->span,
        arena_printf(tracer->arena, "it has shape %s here", shape_text(tracer->arena, earlier->shape)));
}

Weight *use_weight(Tracer *tracer, Span span, Place *owner, const char *leaf, Shape shape, Start start) {
  if (!tracer->is_in_net)
    fail(tracer, span, "a constant cannot own weights: make them inside the net");
  State state = {.name = "",
                 .role = ROLE_WEIGHT,
                 .type = TYPE_FLOAT,
                 .shape = checked_shape(tracer, span, shape),
                 .trained = !owner->is_frozen,
                 .span = span};
  const void *identity = claim_weights(tracer->arena, &tracer->identities, owner);
  void **slot = map_text_slot(tracer->arena, &tracer->weights_by_owner,
                              arena_printf(tracer->arena, "%p %s", identity, leaf));
  Weight *weight = *slot;
  if (weight) {
    check_same_shape(tracer, leaf, &state, &weight->state);
    return weight;
  }
  if (tracer->weights.count >= MAX_WEIGHTS)
    abort_trace(tracer, span, "the net is too large: the limit is %d weight tensors", MAX_WEIGHTS);
  *slot = weight = NEW(tracer->arena, Weight);
  *weight = (Weight){.owner = owner, .leaf = leaf, .state = state, .start = start};
  weight->value = weight->node = build_state(tracer->graph, &weight->state);
  PUSH(tracer->arena, tracer->weights, weight);
  return weight;
}

Weight *layer_weight(const Call *call, const char *leaf, Shape shape, Start start) {
  return use_weight(call->tracer, call->span, call->tracer->place, leaf, shape, start);
}

Start start_by_fan(int64_t fan) {
  return (Start){.kind = START_UNIFORM, .value = 1 / sqrt((double)fan)};
}

Node *main_weight(const Call *call, Shape shape, Start start) {
  return is_given(call, "weight") ? shaped_argument(call, "weight", shape)
                                  : layer_weight(call, "weight", shape, start)->node;
}

Node *add_bias(const Call *call, Node *y, int axis, Start start) {
  bool is_own = argument(call, "bias").kind != VALUE_TENSOR;
  if (argument(call, "bias").kind == VALUE_INT && argument(call, "bias").integer > 1)
    fail_with_advice(call, "bias", "true or false", OWN_WIDTH_ADVICE);
  if (is_own && !bool_argument(call, "bias"))
    return y;
  Shape shape = SHAPE(y->shape.dims[axis]);
  Node *bias = is_own ? layer_weight(call, "bias", shape, start)->node : shaped_argument(call, "bias", shape);
  return build_add(call->graph, y, build_along(call->graph, bias, axis, y->shape.rank));
}

static const char *path_of(Tracer *tracer, Span span, Place *place) {
  int64_t bytes = 0;
  const char *path = place_path(tracer->arena, place, &bytes);
  spend(tracer, span, bytes / (int64_t)sizeof(Value));
  return path;
}

static void name_nodes(Tracer *tracer) {
  move_to(tracer, tracer->place);
  EACH (place, tracer->node_places) {
    Origin *origin = &tracer->graph->nodes.items[place_at]->origin;
    origin->name = path_of(tracer, origin->span, place);
    if (!*origin->name) // `loss` and `optimizer` add nothing to the names of weights
      origin->name = place->code->text;
  }
}

static Entry *enter_weight(Tracer *tracer, WeightTable *table, Weight *weight) {
  Span span = weight->state.span;
  const char *name = dotted(tracer->arena, path_of(tracer, span, weight->owner), weight->leaf);
  spend(tracer, span, (int64_t)(strlen(name) / sizeof(Value)));
  if (!*name || strcmp(name, "__metadata__") == 0) // which safetensors reserves
    fail(tracer, span, "a weight cannot be named \"%s\": give it another `name=`", name);
  weight->state.name = name;
  void **slot = map_text_slot(tracer->arena, &table->by_name, name);
  Entry *entry = *slot;
  if (!entry) {
    *slot = entry = NEW(tracer->arena, Entry);
    entry->state = net_add_state(tracer->net, weight->state);
  }
  if (entry->last_user == tracer)
    fail_with_note(tracer, span,
                   arena_printf(tracer->arena,
                                "two weights are named `%s`: rename one, or to share it give "
                                "both calls the same `name=`",
                                name),
                   entry->last_use, "the other is made here");
  check_same_shape(tracer, name, &weight->state, entry->state);
  entry->state->trained = weight->state.trained && !weight->is_statistic;
  entry->last_user = tracer;
  entry->last_use = span;
  return entry;
}

// Returns NULL where the value is computed from an input. `image` maps the trace's nodes to the init graph's.
static Node *build_first_value(Tracer *tracer, Graph *init, const Weight *weight, Node *const *image) {
  Shape shape = weight->state.shape;
  switch (weight->start.kind) {
  case START_CONSTANT: return build_constant(init, TYPE_FLOAT, shape, weight->start.value);
  case START_NORMAL: return build_normal(init, tracer->net, shape);
  case START_COMPUTED: return image[weight->start.node->id];
  case START_UNIFORM: break;
  }
  Node *centred = build_with_number(init, OP_SUB, build_uniform(init, tracer->net, shape), 0.5);
  return build_with_number(init, OP_MUL, centred, 2 * weight->start.value);
}

// Flags the nodes that the first values of params are computed from.
static bool *find_initializers(Tracer *tracer) {
  const NodeList *nodes = &tracer->graph->nodes;
  bool *needed = NEW_ARRAY(tracer->arena, bool, nodes->count);
  EACH (weight, tracer->weights)
    if (weight->start.kind == START_COMPUTED)
      needed[weight->start.node->id] = true;
  for (int id = nodes->count - 1; id >= 0; id--)
    for (int at = 0; needed[id] && at < nodes->items[id]->operand_count; at++)
      needed[nodes->items[id]->operands[at]->id] = true;
  return needed;
}

static Node *copy_initializer(Graph *init, const Node *node, Node *const *image) {
  Node **operands = NEW_ARRAY(init->arena, Node *, node->operand_count);
  for (int at = 0; at < node->operand_count; at++)
    if (!(operands[at] = image[node->operands[at]->id]))
      return NULL;
  return node->op == OP_INPUT ? NULL : graph_add_like(init, node, operands);
}

static Node *register_weight(Tracer *tracer, WeightTable *table, Weight *weight, Node *const *image) {
  Entry *entry = enter_weight(tracer, table, weight);
  weight->node->attr.state = entry->state;
  weight->node->origin.name = table->init->origin.name = entry->state->name;
  if (weight->value != weight->node)
    PUSH(tracer->arena, tracer->trace->statistics, (StateValue){entry->state, weight->value});
  if (!entry->first_value) {
    entry->first_value = build_first_value(tracer, table->init, weight, image);
    if (!entry->first_value)
      fail(tracer, weight->state.span,
           "the first value of `%s` depends on an input, but is set before any data is read",
           entry->state->name);
    build_assign(table->init, entry->state, entry->first_value);
  }
  return entry->first_value;
}

void register_weights(Tracer *tracer, WeightTable *table) {
  name_nodes(tracer);
  const bool *needed = find_initializers(tracer);
  Node **image = NEW_ARRAY(tracer->arena, Node *, tracer->graph->nodes.count);
  int next = 0;
  EACH (node, tracer->graph->nodes) {
    table->init->origin = node->origin;
    if (next < tracer->weights.count && node == tracer->weights.items[next]->node)
      image[node->id] = register_weight(tracer, table, tracer->weights.items[next++], image);
    else if (needed[node->id])
      image[node->id] = copy_initializer(table->init, node, image);
  }
}

void check_all_weights_used(Tracer *tracer, const WeightTable *table) {
  EACH (state, tracer->net->states) {
    const Entry *entry = state->role == ROLE_WEIGHT ? map_find_text(&table->by_name, state->name) : NULL;
    if (entry && entry->last_user != tracer)
      fail(tracer, state->span,
           "inference reads the weight `%s`, which training does not have: where `training` changes which "
           "layers are called, give each its own statement or `name=`",
           state->name);
  }
}
