// Orders flow both ways. Calls and states wish for one, which passes back through whatever computes their
// operands; and what lies in memory hands its own on to whatever reads it.
#include "plan/operands.h"
#include "plan/stages.h"

// A stronger claim overrides a weaker one.
typedef enum {
  CLAIM_NONE,
  CLAIM_MILD,   // a wish that a copy could meet instead
  CLAIM_MEMORY, // the order of what a value is computed from
  CLAIM_STATE,  // the wish of an assignment
  CLAIM_CONV
} Strength;

typedef struct {
  Order order;
  Strength strength;
} Claim;

static void make_claim(Claim *claim, const Node *node, Order order, Strength strength) {
  if (strength > claim->strength && order_matters(node->shape))
    *claim = (Claim){order, strength};
}

Order state_order(const StateOrder *by_slot, const State *state) {
  const StateOrder *wish = &by_slot[(state->like ? state->like : state)->slot];
  return wish->wished ? wish->order : order_row_major();
}

// The order that a node has whatever its neighbours are. `states` is NULL while theirs are open.
static Claim own_claim(const Node *node, const StateOrder *states) {
  if (node->op == OP_OUTPUT)
    return (Claim){order_row_major(), CLAIM_MILD};
  if (states && (node->op == OP_ASSIGN || node->op == OP_STATE))
    return (Claim){state_order(states, node->attr.state), CLAIM_STATE};
  Arrangement arrangement = node->op == OP_OPERAND ? operand_arrangement(node) : ARRANGE_ANYHOW;
  if (node_kind(node) == KIND_LIBRARY) {
    arrangement = result_need(node).arrangement;
  } else if (arrangement == ARRANGE_ANYHOW || arrangement == ARRANGE_MATRICES) {
    return (Claim){0};
  }
  return (Claim){arranged_order(arrangement, node->shape.rank),
                 arrangement == ARRANGE_CHANNELS_LAST ? CLAIM_CONV : CLAIM_MILD};
}

static void pass_wish_back(const Node *node, Claim wish, Claim *wishes) {
  OpKind kind = node_kind(node);
  if (kind == KIND_REDUCTION || kind == KIND_LIBRARY || node->op == OP_FAULTED)
    return;
  if (kind == KIND_VIEW && !order_of_operand(node, wish.order, &wish.order))
    return;
  for (int at = 0; at < node->operand_count; at++)
    make_claim(&wishes[node->operands[at]->id], node->operands[at], wish.order, wish.strength);
}

static Claim *find_wishes(const Graph *graph, const StateOrder *states) {
  Claim *wishes = NEW_ARRAY(graph->arena, Claim, graph->nodes.count);
  for (int id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    Claim own = own_claim(node, states), wish = own.strength ? own : wishes[id];
    if (wish.strength)
      pass_wish_back(node, wish, wishes);
  }
  return wishes;
}

void wish_state_orders(const Graph *graph, StateOrder *by_slot) {
  const Claim *wishes = find_wishes(graph, NULL);
  EACH (node, graph->nodes)
    if (node->op == OP_STATE && wishes[node->id].strength == CLAIM_CONV) {
      const State *state = node->attr.state;
      StateOrder *wish = &by_slot[(state->like ? state->like : state)->slot];
      *wish = wish->wished ? *wish : (StateOrder){wishes[node->id].order, true};
    }
}

// A reduction's result lies as its operand does, after the axis of its parts.
static Order reduced_order(const Node *node, Order order) {
  if (node->attr.parts <= 1)
    return order;
  Order shifted = order_row_major();
  for (int at = 1; at < node->shape.rank; at++)
    shifted.axes[at] = (int8_t)(order.axes[at - 1] + 1);
  return shifted;
}

// A weight's gradient is written as the weight lies.
static bool suits_product(const Node *node, Claim wish) {
  return node->op == OP_MATMUL && wish.strength == CLAIM_STATE && node->origin.phase != PHASE_FORWARD &&
         order_equal(wish.order, order_column_major(node->shape.rank), node->shape);
}

static Claim claim_from_operands(const Node *node, const Claim *claims) {
  Claim best = {order_row_major(), CLAIM_NONE};
  for (int at = 0; at < node->operand_count && node->op != OP_FAULTED; at++) {
    Claim claim = claims[node->operands[at]->id];
    if (claim.strength && (node_kind(node) != KIND_VIEW || order_of_view(node, claim.order, &claim.order)))
      make_claim(&best, node, claim.order, claim.strength);
  }
  return best;
}

// What a node hands on is at most as strong as memory.
static Claim settle_order(const Node *node, Claim wish, const Claim *claims, const StateOrder *states) {
  Claim own = own_claim(node, states);
  if (own.strength)
    return (Claim){suits_product(node, wish) ? wish.order : own.order, CLAIM_MEMORY};
  if (node->op == OP_INPUT)
    return (Claim){order_row_major(), CLAIM_MILD};
  if (node_kind(node) == KIND_REDUCTION)
    return (Claim){reduced_order(node, claims[node->operands[0]->id].order), CLAIM_MEMORY};
  Claim claim = claim_from_operands(node, claims);
  bool follows_memory = claim.strength == CLAIM_MEMORY &&
                        (node_is_strided_view(node) ||
                         (node->op == OP_OPERAND && node_kind(node->operands[0]) == KIND_LIBRARY));
  if (node->op == OP_OPERAND && operand_arrangement(node) == ARRANGE_MATRICES)
    return (Claim){order_row_major(), CLAIM_MEMORY};
  if (!follows_memory && wish.strength > claim.strength)
    return (Claim){wish.order, wish.strength > CLAIM_MEMORY ? CLAIM_MEMORY : wish.strength};
  return claim;
}

void choose_orders(Routine *routine, const StateOrder *by_slot) {
  const Graph *graph = routine->graph;
  const Claim *wishes = find_wishes(graph, by_slot);
  Claim *claims = NEW_ARRAY(routine->arena, Claim, graph->nodes.count);
  routine->values = NEW_ARRAY(routine->arena, Value, graph->nodes.count);
  EACH (node, graph->nodes) {
    Claim *claim = &claims[node->id];
    *claim = settle_order(node, wishes[node->id], claims, by_slot);
    claim->strength = order_matters(node->shape) ? claim->strength : CLAIM_NONE;
    value_of(routine, node)->order = claim->order;
  }
}
