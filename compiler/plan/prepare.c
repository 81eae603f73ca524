// What depends on the weights alone is computed when they change, and not at every run.
#include "graph/build.h"
#include "plan/operands.h"
#include "plan/stages.h"

typedef enum { DEPENDS_ON_NOTHING, DEPENDS_ON_WEIGHTS, DEPENDS_ON_RUN } Dependence;

typedef struct {
  Net *net;
  const Target *target;
  Dependence *dependence; // by node
  bool *read_at_run;      // by node: whether something that is not hoisted reads it, if only through views
  const Node **assigns;   // by state
  State **shadows;        // by state: the 16-bit copy of a weight that the program changes
  Graph *prepare;
  Node **in_prepare; // by node
} Hoister;

static Dependence dependence_of(const Hoister *hoister, const Node *node) {
  if (node->op == OP_STATE) {
    const State *state = node->attr.state;
    return state->role == ROLE_WEIGHT && !hoister->assigns[state->slot] ? DEPENDS_ON_WEIGHTS : DEPENDS_ON_RUN;
  }
  if (node->op == OP_INPUT || node->op == OP_CHECK || node->op == OP_ALL_REDUCE ||
      node_kind(node) == KIND_EFFECT)
    return DEPENDS_ON_RUN;
  Dependence most = DEPENDS_ON_NOTHING;
  for (int at = 0; at < node->operand_count; at++)
    if (hoister->dependence[node->operands[at]->id] > most)
      most = hoister->dependence[node->operands[at]->id];
  return most;
}

// Whether it costs nothing at run time, given a layout that suits it.
static bool is_free(const Node *node) {
  if (node->op != OP_OPERAND)
    return node_is_strided_view(node);
  return operand_arrangement(node) != ARRANGE_ANYHOW ||
         (!node->attr.slot && node->operands[0]->op == OP_STATE);
}

static void find_dependences(Hoister *hoister, const Graph *graph) {
  EACH (node, graph->nodes)
    if (node->op == OP_ASSIGN)
      hoister->assigns[node->attr.state->slot] = node;
  EACH (node, graph->nodes)
    hoister->dependence[node->id] = dependence_of(hoister, node);
  for (int id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    if (hoister->dependence[id] == DEPENDS_ON_RUN || (hoister->read_at_run[id] && is_free(node)))
      for (int at = 0; at < node->operand_count; at++)
        hoister->read_at_run[node->operands[at]->id] = true;
  }
}

static Hoister start_hoister(const Graph *graph, const Net *net) {
  Hoister hoister = {.dependence = NEW_ARRAY(net->arena, Dependence, graph->nodes.count),
                     .read_at_run = NEW_ARRAY(net->arena, bool, graph->nodes.count),
                     .assigns = NEW_ARRAY(net->arena, const Node *, net->states.count)};
  find_dependences(&hoister, graph);
  return hoister;
}

bool *find_steady_nodes(const Graph *graph, const Net *net) {
  Hoister hoister = start_hoister(graph, net);
  bool *is_steady = NEW_ARRAY(net->arena, bool, graph->nodes.count);
  EACH (node, graph->nodes)
    is_steady[node->id] = hoister.dependence[node->id] != DEPENDS_ON_RUN;
  return is_steady;
}

static bool is_narrow_copy(const Hoister *hoister, const Node *node) {
  return (node->op == OP_OPERAND || node->op == OP_STORED) && node->attr.slot &&
         target_is_narrow(hoister->target);
}

static bool copies_weight(const Hoister *hoister, const Node *node) {
  return is_narrow_copy(hoister, node) && !is_free(node) && node->operands[0]->op == OP_STATE &&
         node->operands[0]->attr.state->role == ROLE_WEIGHT;
}

static State *add_prepared(const Hoister *hoister, const Node *node, Node *value) {
  const State *weight = copies_weight(hoister, node) ? node->operands[0]->attr.state : NULL;
  State *state = net_add_state(hoister->net, (State){.name = weight ? weight->name : node->origin.name,
                                                     .role = ROLE_PREPARED,
                                                     .type = node->type,
                                                     .shape = node->shape,
                                                     .narrow = is_narrow_copy(hoister, node),
                                                     .like = weight,
                                                     .span = node->origin.span});
  hoister->prepare->origin = node->origin;
  build_assign(hoister->prepare, state, value);
  return state;
}

static Node *copy_into_prepare(const Hoister *hoister, const Node *node) {
  Node **operands = NEW_ARRAY(hoister->net->arena, Node *, node->operand_count);
  for (int at = 0; at < node->operand_count; at++)
    operands[at] = hoister->in_prepare[node->operands[at]->id];
  hoister->prepare->origin = node->origin;
  return graph_add_like(hoister->prepare, node, operands);
}

// A wrapper of what a prepared state holds has nothing left to do, but calls expect to find one.
static Node *read_prepared(Graph *graph, const Node *node, const State *state) {
  Node *value = build_state(graph, state);
  return node->op == OP_OPERAND ? graph_add_like(graph, node, &value) : value;
}

// The step that changes a weight also renews its 16-bit copy.
static Node *shadow_weight(Hoister *hoister, Graph *graph, const Node *copy) {
  const State *weight = copy->operands[0]->attr.state;
  if (!hoister->shadows[weight->slot])
    hoister->shadows[weight->slot] = add_prepared(hoister, copy, build_state(hoister->prepare, weight));
  return read_prepared(graph, copy, hoister->shadows[weight->slot]);
}

static Node *hoist(Graph *graph, const Node *node, Node *const *operands, void *context) {
  (void)operands;
  Hoister *hoister = context;
  if (hoister->dependence[node->id] == DEPENDS_ON_RUN)
    return copies_weight(hoister, node) ? shadow_weight(hoister, graph, node) : NULL;
  Node *value = hoister->in_prepare[node->id] = copy_into_prepare(hoister, node);
  bool is_work = hoister->dependence[node->id] == DEPENDS_ON_WEIGHTS || node->op == OP_OPERAND;
  if (!is_work || !hoister->read_at_run[node->id] || is_free(node) || node->op == OP_STATE ||
      op_table[node->op].results)
    return NULL;
  return read_prepared(graph, node, add_prepared(hoister, node, value));
}

static void renew_shadows(const Hoister *hoister, Graph *graph) {
  EACH (node, graph->nodes)
    if (node->op == OP_ASSIGN && node->attr.state->role == ROLE_WEIGHT &&
        hoister->shadows[node->attr.state->slot]) {
      graph->origin = node->origin;
      build_assign(graph, hoister->shadows[node->attr.state->slot], node->operands[0]);
    }
}

Graph *hoist_prepared(const Graph *graph, Net *net, const Target *target, Graph **prepare) {
  Arena *arena = net->arena;
  Hoister hoister = start_hoister(graph, net);
  hoister.net = net;
  hoister.target = target;
  hoister.shadows = NEW_ARRAY(arena, State *, net->states.count);
  hoister.prepare = sharing_graph(arena);
  hoister.in_prepare = NEW_ARRAY(arena, Node *, graph->nodes.count);
  Graph *hoisted = graph_rewrite(graph, sharing_graph(arena), hoist, &hoister);
  renew_shadows(&hoister, hoisted);
  *prepare = hoister.prepare;
  return hoisted;
}
