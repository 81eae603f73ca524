// A value is stored where a call, a reduction or an effect demands it, or where reading it back costs less
// than computing it again. All others are recomputed by each kernel that reads them.
#include "plan/operands.h"
#include "plan/stages.h"

enum {
  MAX_NODES = 800,     // in one expression
  MAX_LOADS = 112,     // in one expression; a concat may have twice as many
  GPU_SPARE_WORK = 80, // operations that are hidden behind storing and loading an element
  CPU_SPARE_WORK = 25,
  MAX_BROADCAST_WORK = 8 // that a kernel may repeat for each of its rows
};

// What it takes to compute one element from stored values.
typedef struct {
  int nodes, loads, work;
  int tensors; // large forward ones among the loads; twice for one that the backward pass could do without
  double bytes;
  bool from_narrow;    // a large narrow tensor is among its sources
  bool from_reduction; // or a reduction, whose kernel can compute it for nothing
  bool from_changing;  // or a state that the routine assigns
  bool may_contract;   // it has products, which a compiler may round differently in two places
} Effort;

// How a value is read.
typedef struct {
  const Node *funnel;   // the nearest node that all its readers lead to, within one expression; or NULL
  int direct;           // readers that are not views
  double through_views; // how many times each element is read by the others
  bool is_stretched, is_compared;
  bool is_condition;   // of an OP_WHERE
  bool feeds_gradient; // the backward pass needs it for more than a comparison
} Demand;

typedef struct {
  Routine *routine;
  Demand *demands;
  Effort *efforts;
  bool *assigned; // by state
  int *visits, visit;
} Chooser;

void store_value(Routine *routine, const Node *node, Storage storage) {
  Value *value = value_of(routine, node);
  value->stored = !node_is_given_memory(node);
  value->fixed = true;
  value->storage = storage;
}

static void store_demanded(Routine *routine, const Node *node) {
  bool narrow = false;
  if (node_kind(node) == KIND_LIBRARY) {
    narrow = result_need(node).narrow;
  } else if (node->op == OP_STATE || node->op == OP_ASSIGN) {
    narrow = node->attr.state->narrow;
  } else if (node_kind(node) != KIND_REDUCTION && node_kind(node) != KIND_EFFECT && node->op != OP_CHECK &&
             node->op != OP_INPUT) {
    return;
  }
  store_value(routine, node, storage_of(node->type, narrow, routine->target));
}

// ---- Demands

static const Node *next_funnel(const Chooser *chooser, const Node *node) {
  bool ends_expression = value_of(chooser->routine, node)->stored || node_kind(node) == KIND_VIEW;
  return ends_expression ? NULL : chooser->demands[node->id].funnel;
}

static const Node *common_funnel(const Chooser *chooser, const Node *a, const Node *b) {
  while (a && b && a != b)
    if (a->id < b->id)
      a = next_funnel(chooser, a);
    else
      b = next_funnel(chooser, b);
  return a == b ? a : NULL;
}

// How many times each element is computed if the node is not stored. What funnels into an elementwise node
// leaves the question to that node.
static double times_computed(const Chooser *chooser, const Node *node) {
  const Demand *demand = &chooser->demands[node->id];
  if (value_of(chooser->routine, node)->stored || (demand->funnel && node_kind(demand->funnel) != KIND_VIEW))
    return 1;
  return demand->through_views + (demand->direct < 2 ? demand->direct : 2);
}

static void add_reader(Chooser *chooser, const Node *reader, const Node *operand) {
  Demand *demand = &chooser->demands[operand->id];
  const Demand *of_reader = &chooser->demands[reader->id];
  bool is_first = !demand->direct && demand->through_views == 0;
  bool is_view = node_kind(reader) == KIND_VIEW;
  demand->is_condition |= reader->op == OP_WHERE && reader->operands[0] == operand;
  demand->feeds_gradient |= reader->origin.phase == PHASE_FORWARD
                                ? of_reader->feeds_gradient && !value_of(chooser->routine, reader)->stored
                                : reader->type != TYPE_BOOL;
  demand->funnel = is_first ? reader : common_funnel(chooser, demand->funnel, reader);
  if (!is_view && (reader->op != OP_OPERAND || value_of(chooser->routine, reader)->stored)) {
    demand->direct++;
    return;
  }
  double share = reader->op == OP_CONCAT ? reader->operand_count
                                         : (double)node_count(reader) / (double)node_count(operand);
  demand->through_views += times_computed(chooser, reader) * (reader->op == OP_BROADCAST ? 1 : share);
  demand->is_stretched |=
      reader->op == OP_BROADCAST || (node_is_strided_view(reader) && of_reader->is_stretched);
}

// A value that is compared with its own extreme must have the same bits in both places.
static void note_comparison(Chooser *chooser, const Node *node) {
  for (int side = 0; node->op == OP_EQ && side < 2; side++) {
    Op other = node_beneath_views(node->operands[1 - side])->op;
    if (node->operands[side]->type == TYPE_FLOAT && (other == OP_MAX || other == OP_MIN))
      chooser->demands[node->operands[side]->id].is_compared = true;
  }
}

static void find_demands(Chooser *chooser) {
  const Graph *graph = chooser->routine->graph;
  for (int id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    if (node->op == OP_ASSIGN)
      chooser->assigned[node->attr.state->slot] = true;
    note_comparison(chooser, node);
    for (int at = 0; at < node->operand_count; at++)
      add_reader(chooser, node, node->operands[at]);
  }
}

// ---- Efforts

static void add_effort(Effort *sum, const Effort *term, double byte_share) {
  sum->nodes += term->nodes;
  sum->loads += term->loads;
  sum->work += term->work;
  sum->tensors += term->tensors;
  sum->bytes += term->bytes * byte_share;
  sum->from_narrow |= term->from_narrow;
  sum->from_reduction |= term->from_reduction;
  sum->from_changing |= term->from_changing;
  sum->may_contract |= term->may_contract;
}

static Effort effort_of_load(const Chooser *chooser, const Node *node) {
  Storage storage = value_of(chooser->routine, node)->storage;
  return (Effort){.nodes = 1,
                  .loads = 1,
                  .tensors = is_large(node) && node->origin.phase == PHASE_FORWARD
                                 ? 2 - chooser->demands[node->id].feeds_gradient
                                 : 0,
                  .bytes = storage_bytes(storage, chooser->routine->target),
                  .from_narrow = storage == STORAGE_NARROW && is_large(node),
                  .from_reduction = node_kind(node) == KIND_REDUCTION,
                  .from_changing = node->op == OP_STATE && chooser->assigned[node->attr.state->slot]};
}

static Effort effort_of_view(const Chooser *chooser, const Node *view) {
  Effort sum = {.nodes = 1};
  for (int at = 0; at < view->operand_count; at++) {
    const Node *x = view->operands[at];
    double share = (double)node_count(x) / (double)node_count(view);
    add_effort(&sum, &chooser->efforts[x->id], view->op == OP_BROADCAST || view->op == OP_CONCAT ? share : 1);
  }
  sum.from_narrow &= view->op != OP_BROADCAST;
  sum.tensors *= view->op != OP_BROADCAST;
  return sum;
}

// Within one expression, an operand that is read twice is computed once.
static void add_expression(Chooser *chooser, const Node *node, Effort *sum) {
  const OpInfo *info = &op_table[node->op];
  sum->nodes++;
  sum->work += info->cost;
  sum->may_contract |= node->type == TYPE_FLOAT && (info->cost > 1 || node->op == OP_MUL);
  for (int at = 0; at < node->operand_count; at++) {
    const Node *x = node->operands[at];
    if (chooser->visits[x->id] == chooser->visit)
      continue;
    chooser->visits[x->id] = chooser->visit;
    if (routine_reads(chooser->routine, x) || node_kind(x) == KIND_VIEW)
      add_effort(sum, &chooser->efforts[x->id], 1);
    else
      add_expression(chooser, x, sum);
  }
}

static Effort effort_of(Chooser *chooser, const Node *node) {
  if (node_kind(node) == KIND_VIEW)
    return effort_of_view(chooser, node);
  Effort sum = {0};
  chooser->visit++;
  add_expression(chooser, node, &sum);
  return sum;
}

// ---- Choices

static Storage suitable_storage(const Chooser *chooser, const Node *node) {
  bool narrow =
      chooser->efforts[node->id].from_narrow && is_large(node) && node->origin.phase != PHASE_UPDATE;
  return storage_of(node->type, narrow, chooser->routine->target);
}

static bool is_threshold(const Node *node) {
  if (node->op == OP_AND)
    return is_threshold(node->operands[0]) && is_threshold(node->operands[1]);
  return node->op >= OP_LT && node->op <= OP_GE && node_beneath_views(node->operands[1])->op == OP_CONSTANT;
}

// Where a relu or a clamp passes its gradient. The forward kernel can note that in a bit an element.
static bool is_worth_a_mask(const Chooser *chooser, const Node *node) {
  return routine_is_cuda(chooser->routine) && node->origin.phase == PHASE_BACKWARD && is_large(node) &&
         chooser->demands[node->id].is_condition && chooser->efforts[node->id].tensors >= 2 &&
         is_threshold(node);
}

static bool is_worth_storing(const Chooser *chooser, const Node *node) {
  const Routine *routine = chooser->routine;
  const Effort *effort = &chooser->efforts[node->id];
  if (effort->nodes > MAX_NODES || effort->loads > MAX_LOADS || is_worth_a_mask(chooser, node))
    return true;
  if (node_is_strided_view(node) || node_kind(node) == KIND_SOURCE || node->op == OP_OPERAND)
    return false;
  if (routine->target->unoptimized)
    return node_kind(node) != KIND_VIEW;
  if (chooser->demands[node->id].is_stretched && effort->work > 0)
    return effort->work > MAX_BROADCAST_WORK || effort->loads > 2 || effort->from_reduction ||
           effort->from_changing;
  double repeats = times_computed(chooser, node) - 1;
  if (repeats < 0.5 || node->origin.phase == PHASE_UPDATE || node->op == OP_WINDOW || node->op == OP_UNWINDOW)
    return false;
  int own_bytes = storage_bytes(suitable_storage(chooser, node), routine->target);
  return (is_large(node) && effort->bytes > 2.1 * (own_bytes < 2 ? 2 : own_bytes)) ||
         effort->work * repeats > (routine_is_cuda(routine) ? GPU_SPARE_WORK : CPU_SPARE_WORK);
}

static void store_chosen(Chooser *chooser, const Node *node) {
  if (!routine_reads(chooser->routine, node))
    store_value(chooser->routine, node, suitable_storage(chooser, node));
  value_of(chooser->routine, node)->from_memory |= node->op == OP_CHECK;
  chooser->efforts[node->id] = effort_of_load(chooser, node);
}

// A copy into another order reads far apart, and should do that once for each element.
static void relieve_reordering(Chooser *chooser, const Node *copy) {
  const Node *x = node_beneath_views(copy->operands[0]);
  while (x->op == OP_OPERAND && !routine_reads(chooser->routine, x))
    x = node_beneath_views(x->operands[0]);
  if (chooser->efforts[x->id].loads > 2 && is_large(x))
    store_chosen(chooser, x);
}

// On a CPU, whatever is computed beneath a view that parts its neighbours is not vectorised.
static void relieve_view(Chooser *chooser, const Node *view) {
  const Node *x = view->operands[0];
  const Effort *effort = &chooser->efforts[x->id];
  Order order;
  if ((effort->loads > 2 || effort->work > MAX_BROADCAST_WORK) &&
      !(order_of_view(view, value_of(chooser->routine, x)->order, &order) &&
        order_equal(order, value_of(chooser->routine, view)->order, view->shape)))
    store_chosen(chooser, x);
}

// On a CPU, each element of a concat costs what all its parts do.
static void relieve_concat(Chooser *chooser, const Node *concat) {
  for (int at = 0; at < concat->operand_count; at++)
    if (chooser->efforts[concat->operands[at]->id].work > MAX_BROADCAST_WORK && is_large(concat))
      store_chosen(chooser, concat->operands[at]);
  chooser->efforts[concat->id] = effort_of(chooser, concat);
}

static void choose(Chooser *chooser, const Node *node) {
  Value *value = value_of(chooser->routine, node);
  Effort *effort = &chooser->efforts[node->id];
  if (node->op == OP_OPERAND && value->stored && operand_arrangement(node) != ARRANGE_ANYHOW)
    relieve_reordering(chooser, node);
  if ((node->op == OP_RESHAPE || node->op == OP_TRANSPOSE) && !routine_is_cuda(chooser->routine))
    relieve_view(chooser, node);
  if (node_kind(node) != KIND_LIBRARY && node->op != OP_FAULTED)
    *effort = effort_of(chooser, node);
  if (node->op == OP_CONCAT && !routine_is_cuda(chooser->routine))
    relieve_concat(chooser, node);
  for (int at = 0; node->op == OP_CONCAT && effort->loads > 2 * MAX_LOADS && at < node->operand_count; at++)
    if (chooser->efforts[node->operands[at]->id].loads > 1)
      store_chosen(chooser, node->operands[at]);
  value->loads = effort->loads;
  value->from_memory |= chooser->demands[node->id].is_compared && effort->may_contract;
  if (routine_reads(chooser->routine, node) ||
      (!value->elided && (value->from_memory || is_worth_storing(chooser, node))))
    store_chosen(chooser, node);
}

static void gather_leaves(Chooser *chooser, const Node *node, NodeList *leaves) {
  for (int at = 0; at < node->operand_count; at++) {
    Node *x = node->operands[at];
    if (chooser->visits[x->id] == chooser->visit)
      continue;
    chooser->visits[x->id] = chooser->visit;
    if (routine_reads(chooser->routine, x) || x->op == OP_STREAM || node->op == OP_FAULTED)
      PUSH(chooser->routine->arena, *leaves, x);
    else
      gather_leaves(chooser, x, leaves);
  }
}

// Assignments are made in place, so one may read a changing state only at the element that it writes.
static bool reads_state_elsewhere(Chooser *chooser, const Node *node, Order order) {
  if (chooser->visits[node->id] == chooser->visit ||
      (routine_reads(chooser->routine, node) && node->op != OP_STATE))
    return false;
  chooser->visits[node->id] = chooser->visit;
  if (node->op == OP_RESHAPE && !order_matters(node->shape) && !order_matters(node->operands[0]->shape))
    return reads_state_elsewhere(chooser, node->operands[0], order_row_major());
  if (node_kind(node) == KIND_VIEW)
    return chooser->efforts[node->id].from_changing;
  if (node->op == OP_STATE)
    return chooser->assigned[node->attr.state->slot] &&
           !order_equal(value_of(chooser->routine, node)->order, order, node->shape);
  for (int at = 0; at < node->operand_count; at++)
    if (reads_state_elsewhere(chooser, node->operands[at], order))
      return true;
  return false;
}

static void protect_assignment(Chooser *chooser, const Node *assign) {
  chooser->visit++;
  if (reads_state_elsewhere(chooser, assign->operands[0], value_of(chooser->routine, assign)->order))
    store_chosen(chooser, assign->operands[0]);
}

void choose_storage(Routine *routine) {
  Arena *arena = routine->arena;
  NodeList nodes = routine->graph->nodes;
  Chooser chooser = {.routine = routine,
                     .demands = NEW_ARRAY(arena, Demand, nodes.count),
                     .efforts = NEW_ARRAY(arena, Effort, nodes.count),
                     .assigned = NEW_ARRAY(arena, bool, routine->net->states.count),
                     .visits = NEW_ARRAY(arena, int, nodes.count)};
  EACH (node, nodes)
    store_demanded(routine, node);
  place_operands(routine);
  find_demands(&chooser);
  EACH (node, nodes)
    choose(&chooser, node);
  EACH (node, nodes)
    if (node->op == OP_ASSIGN)
      protect_assignment(&chooser, node);
  EACH (node, nodes)
    if (value_of(routine, node)->stored) {
      chooser.visit++;
      gather_leaves(&chooser, node, &value_of(routine, node)->leaves);
    }
}
