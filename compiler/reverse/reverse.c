// The walk from a result back to its sources, which sums the gradients that the rules give.
#include "reverse/reverse.h"

#include <assert.h>
#include <stdlib.h>

#include "reverse/rules.h"

// The gradient of a slice, which has yet to be put in its place.
typedef struct {
  const Node *slice;
  Node *gradient;
} Piece;

// What the walk knows of one node.
typedef struct {
  bool varies; // with one of the tensors that are asked about
  Node *gradient;
  LIST(Piece) pieces;
  Node **of_results;
} Adjoint;

typedef struct Walk {
  Graph *graph;
  int first, last; // no node outside these ids lies between an x and y
  Adjoint *adjoints;
} Walk;

static Rule *rule_of(Op op) {
  static Rule *const *const tables[] = {elementwise_rules, activation_rules, tensor_rules, sequence_rules,
                                        chain_rules};
  for (int at = 0; at < COUNT_OF(tables); at++)
    if (tables[at][op])
      return tables[at][op];
  return NULL;
}

static Adjoint *adjoint_of(const Walk *walk, const Node *node) {
  return &walk->adjoints[node->id - walk->first];
}

static bool varies(const Walk *walk, const Node *node) {
  return node->id >= walk->first && node->id <= walk->last && adjoint_of(walk, node)->varies;
}

static bool passes_gradient(const Walk *walk, const Node *node, int operand) {
  if (node->type != TYPE_FLOAT || node->op == OP_STOP_GRAD)
    return false;
  return (node_kind(node) != KIND_CLOSED_FORM || operand == 1) && varies(walk, node->operands[operand]);
}

static bool passes_any_gradient(const Walk *walk, const Node *node) {
  for (int at = 0; at < node->operand_count; at++)
    if (passes_gradient(walk, node, at))
      return true;
  return false;
}

static void accumulate(Graph *graph, Node **sum, Node *term) {
  *sum = *sum ? build_add(graph, *sum, term) : term;
}

bool step_wants(const Step *step, int operand) {
  return passes_gradient(step->walk, step->node, operand);
}

void step_give(const Step *step, int operand, Node *gradient) {
  assert(step_wants(step, operand) && shape_equal(gradient->shape, step->x[operand]->shape));
  accumulate(step->graph, &adjoint_of(step->walk, step->x[operand])->gradient, gradient);
}

static int compare_pieces(const void *first, const void *second) {
  const Node *a = ((const Piece *)first)->slice, *b = ((const Piece *)second)->slice;
  if (a->attr.axis != b->attr.axis)
    return a->attr.axis - b->attr.axis;
  return a->attr.start != b->attr.start ? (a->attr.start < b->attr.start ? -1 : 1) : a->id - b->id;
}

static Node *pad_piece(Graph *graph, Piece piece) {
  Attributes at = piece.slice->attr;
  int64_t size = piece.slice->operands[0]->shape.dims[at.axis];
  return build_pad(graph, piece.gradient, at.axis, at.start, at.step, size, 0);
}

static void push_zeros(Graph *graph, NodeList *parts, const Node *whole, int axis, int64_t count) {
  if (count > 0)
    PUSH(graph->arena, *parts, build_constant(graph, TYPE_FLOAT, shape_with(whole->shape, axis, count), 0));
}

// Pieces that lie side by side along one axis become one concat, which costs far less than a sum of pads.
static void place_along_axis(Graph *graph, const Node *whole, const Piece *pieces, int count, Node **sum) {
  int axis = pieces[0].slice->attr.axis;
  NodeList parts = {0};
  int64_t filled = 0;
  for (int at = 0; at < count; at++) {
    const Node *slice = pieces[at].slice;
    if (count == 1 || slice->attr.step != 1 || slice->attr.start < filled) {
      accumulate(graph, sum, pad_piece(graph, pieces[at]));
      continue;
    }
    push_zeros(graph, &parts, whole, axis, slice->attr.start - filled);
    PUSH(graph->arena, parts, pieces[at].gradient);
    filled = slice->attr.start + slice->shape.dims[axis];
  }
  if (parts.count > 0) {
    push_zeros(graph, &parts, whole, axis, whole->shape.dims[axis] - filled);
    accumulate(graph, sum, build_concat(graph, parts.count, parts.items, axis));
  }
}

static void place_pieces(Graph *graph, const Node *whole, Adjoint *adjoint) {
  Piece *pieces = adjoint->pieces.items;
  qsort(pieces, (size_t)adjoint->pieces.count, sizeof *pieces, compare_pieces);
  for (int begin = 0, end = 0; begin < adjoint->pieces.count; begin = end) {
    while (end < adjoint->pieces.count && pieces[end].slice->attr.axis == pieces[begin].slice->attr.axis)
      end++;
    place_along_axis(graph, whole, pieces + begin, end - begin, &adjoint->gradient);
  }
}

// The gradients of slices and of a call's results wait at their operand until all of them are known.
static void keep_slice(const Step *step) {
  PUSH(step->graph->arena, adjoint_of(step->walk, step->x[0])->pieces, (Piece){step->node, step->g});
}

static void keep_result(const Step *step) {
  Adjoint *call = adjoint_of(step->walk, step->x[0]);
  if (!call->of_results)
    call->of_results = NEW_ARRAY(step->graph->arena, Node *, op_table[step->x[0]->op].results);
  accumulate(step->graph, &call->of_results[step->node->attr.slot], step->g);
}

static RuleTable waiting_rules = {[OP_SLICE] = keep_slice, [OP_RESULT] = keep_result};

// Returns false where the node has a gradient to pass on, but no rule.
static bool reverse_node(Walk *walk, Node *node) {
  Adjoint *adjoint = adjoint_of(walk, node);
  walk->graph->origin = node->origin;
  walk->graph->origin.phase = PHASE_BACKWARD;
  if (adjoint->pieces.count > 0)
    place_pieces(walk->graph, node, adjoint);
  if (!(adjoint->gradient || adjoint->of_results) || !passes_any_gradient(walk, node))
    return true;
  Rule *rule = waiting_rules[node->op] ? waiting_rules[node->op] : rule_of(node->op);
  if (rule)
    rule(&(Step){walk->graph, node, node->operands, adjoint->gradient, adjoint->of_results, walk});
  return rule != NULL;
}

static Walk start_walk(Arena *scratch, Graph *graph, const Node *y, int count, Node *const *xs) {
  Walk walk = {.graph = graph, .first = y->id, .last = y->id};
  for (int at = 0; at < count; at++)
    walk.first = xs[at]->id < walk.first ? xs[at]->id : walk.first;
  walk.adjoints = NEW_ARRAY(scratch, Adjoint, walk.last - walk.first + 1);
  for (int at = 0; at < count; at++)
    if (xs[at]->id <= walk.last)
      adjoint_of(&walk, xs[at])->varies = xs[at]->type == TYPE_FLOAT;
  for (int id = walk.first; id <= walk.last; id++)
    walk.adjoints[id - walk.first].varies |= passes_any_gradient(&walk, graph->nodes.items[id]);
  return walk;
}

const Node *reverse_graph(Graph *graph, Node *y, Node *seed, int count, Node *const *xs, Node **gradients) {
  assert(seed->type == TYPE_FLOAT && shape_equal(seed->shape, y->shape));
  Arena *scratch = arena_create();
  Walk walk = start_walk(scratch, graph, y, count, xs);
  Origin origin = graph->origin;
  adjoint_of(&walk, y)->gradient = seed;
  const Node *stuck = NULL;
  for (int id = walk.last; id >= walk.first && !stuck; id--)
    if (!reverse_node(&walk, graph->nodes.items[id]))
      stuck = graph->nodes.items[id];
  for (int at = 0; at < count; at++)
    gradients[at] = varies(&walk, xs[at]) ? adjoint_of(&walk, xs[at])->gradient : NULL;
  graph->origin = origin;
  arena_destroy(scratch);
  return stuck;
}
