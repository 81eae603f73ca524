#include "graph/verify.h"

#include "graph/print.h"

static bool has_axis(const Node *node) {
  return node->attr.axis >= 0 && node->attr.axis < node->shape.rank;
}

static bool equal_but_along(Shape a, Shape b, int axis) {
  return a.rank == b.rank && shape_equal(shape_with(a, axis, 1), shape_with(b, axis, 1));
}

static bool is_like(const Node *node, Type type, Shape shape) {
  return node->type == type && shape_equal(node->shape, shape);
}

static bool source_fits(const Node *node) {
  switch (node->op) {
  case OP_STATE: return node->attr.state && is_like(node, node->attr.state->type, node->attr.state->shape);
  case OP_TABLE: return node->attr.table != NULL;
  case OP_IOTA: return has_axis(node) && node->type == TYPE_INT;
  default: return true;
  }
}

static bool elementwise_fits(const Node *node) {
  int conditions = node->op == OP_WHERE || node->op == OP_CHECK;
  Type type = node->operands[node->operand_count - 1]->type;
  for (int at = 0; at < node->operand_count; at++)
    if (!is_like(node->operands[at], at < conditions ? TYPE_BOOL : type, node->shape))
      return false;
  if (node->op == OP_CAST)
    return true;
  return node->type == (op_table[node->op].gives_bool ? TYPE_BOOL
                        : node->op == OP_UNIFORM      ? TYPE_FLOAT
                                                      : type);
}

static bool closed_form_fits(const Node *node) {
  Shape whole = node->operands[1]->shape, reduced = shape_reduced(whole, node->attr.axes);
  if (node->op == OP_NORMALIZED && !is_like(node->operands[2], TYPE_FLOAT, reduced))
    return false;
  if (node->op == OP_CROSS_ENTROPY &&
      !(is_like(node->operands[2], TYPE_INT, reduced) && is_like(node->operands[3], TYPE_FLOAT, whole)))
    return false;
  return is_like(node, TYPE_FLOAT, node->op == OP_CROSS_ENTROPY ? reduced : whole) &&
         is_like(node->operands[0], TYPE_FLOAT, node->shape);
}

static bool transpose_fits(const Node *node, Shape x) {
  Axes taken = 0;
  for (int axis = 0; axis < node->shape.rank; axis++) {
    int from = node->attr.order[axis];
    if (from < 0 || from >= x.rank || x.dims[from] != node->shape.dims[axis])
      return false;
    taken |= AXIS(from);
  }
  return x.rank == node->shape.rank && taken == ALL_AXES(x.rank);
}

// Whether the node's start and step pick `part` out of `whole`.
static bool part_fits(const Node *node, Shape part, Shape whole) {
  Attributes at = node->attr;
  return has_axis(node) && equal_but_along(part, whole, at.axis) &&
         run_fits(at.start, at.step, part.dims[at.axis], whole.dims[at.axis]);
}

static bool window_fits(const Node *node, Shape x) {
  Axes last = AXIS(node->shape.rank - 1);
  Shape cells = node->op == OP_UNWINDOW ? shape_without(x, last) : x;
  return node->attr.step > 0 && equal_but_along(shape_without(node->shape, last), cells, node->attr.axis);
}

static bool concat_fits(const Node *node) {
  int64_t size = 0;
  for (int at = 0; at < node->operand_count; at++) {
    const Node *part = node->operands[at];
    if (part->type != node->type || !equal_but_along(part->shape, node->shape, node->attr.axis))
      return false;
    size += part->shape.dims[node->attr.axis];
  }
  return size == node->shape.dims[node->attr.axis];
}

// For a gather and for a scatter: the index is like `picked`, whose elements come from `table`.
static bool index_fits(const Node *node, Shape picked, Shape table) {
  return has_axis(node) && is_like(node->operands[1], TYPE_INT, picked) &&
         equal_but_along(picked, table, node->attr.axis);
}

static bool view_fits(const Node *node) {
  if (node->operand_count == 0 || node->operands[0]->type != node->type)
    return false;
  Shape x = node->operands[0]->shape, wide;
  switch (node->op) {
  case OP_RESHAPE: return shape_count(x) == node_count(node);
  case OP_TRANSPOSE: return transpose_fits(node, x);
  case OP_BROADCAST:
    return x.rank == node->shape.rank && shape_broadcast(x, node->shape, &wide) &&
           shape_equal(wide, node->shape);
  case OP_SLICE: return part_fits(node, node->shape, x);
  case OP_PAD: return part_fits(node, x, node->shape);
  case OP_WINDOW:
  case OP_UNWINDOW: return has_axis(node) && window_fits(node, x);
  case OP_CONCAT: return has_axis(node) && concat_fits(node);
  case OP_GATHER: return index_fits(node, node->shape, x);
  default: return true;
  }
}

static bool reduction_fits(const Node *node) {
  const Node *x = node->operands[0];
  Shape shape = shape_reduced(x->shape, node->attr.axes);
  if (node->attr.parts > 1)
    shape = shape_insert(shape, 0, node->attr.parts);
  return (node->attr.axes & ~ALL_AXES(x->shape.rank)) == 0 &&
         is_like(node, node->op == OP_ARGMAX ? TYPE_INT : x->type, shape);
}

static bool matmul_fits(const Node *node, Shape a, Shape b) {
  int last = a.rank - 1;
  return (a.rank == 2 || (a.rank == 3 && a.dims[0] == b.dims[0])) && a.rank == b.rank &&
         a.dims[last] == b.dims[last - 1] && is_like(node, TYPE_FLOAT, shape_with(a, last, b.dims[last]));
}

static bool conv_fits(const ConvGeometry *conv, Shape x, Shape filters, Shape y) {
  return x.rank > 2 && x.rank <= 2 + MAX_SPATIAL && filters.rank == x.rank && y.rank == x.rank &&
         conv->groups > 0 && x.dims[0] == y.dims[0] && x.dims[1] == filters.dims[1] * conv->groups &&
         y.dims[1] % conv->groups == 0 && filters.dims[0] == y.dims[1] * (conv->per_row ? x.dims[0] : 1);
}

static bool library_fits(const Node *node) {
  Shape a = node->operands[0]->shape, b = node->operands[node->operand_count > 1]->shape;
  switch (node->op) {
  case OP_MATMUL: return matmul_fits(node, a, b);
  case OP_CONV: return conv_fits(&node->attr.conv, a, b, node->shape);
  case OP_CONV_GRAD_DATA: return conv_fits(&node->attr.conv, node->shape, b, a);
  case OP_CONV_GRAD_FILTER: return conv_fits(&node->attr.conv, a, node->shape, b);
  case OP_SCATTER: return index_fits(node, a, node->shape);
  case OP_ALL_REDUCE: return is_like(node, TYPE_FLOAT, a);
  case OP_RESULT: return node->attr.slot >= 0 && node->attr.slot < op_table[node->operands[0]->op].results;
  default: return true;
  }
}

static bool effect_fits(const Node *node) {
  if (node->op == OP_FAULTED)
    return is_like(node, TYPE_BOOL, SCALAR_SHAPE);
  const State *state = node->attr.state;
  return is_like(node->operands[0], node->type, node->shape) &&
         (node->op != OP_ASSIGN || (state && is_like(node, state->type, state->shape)));
}

static const char *node_fault(const Graph *graph, const Node *node, int place) {
  static bool (*const fits[])(const Node *) = {[KIND_SOURCE] = source_fits,
                                               [KIND_ELEMENTWISE] = elementwise_fits,
                                               [KIND_CLOSED_FORM] = closed_form_fits,
                                               [KIND_VIEW] = view_fits,
                                               [KIND_REDUCTION] = reduction_fits,
                                               [KIND_LIBRARY] = library_fits,
                                               [KIND_EFFECT] = effect_fits};
  if (node->id != place)
    return "its id is not its place";
  if (op_table[node->op].arity && op_table[node->op].arity != node->operand_count)
    return "it has the wrong number of operands";
  for (int at = 0; at < node->operand_count; at++)
    if (node->operands[at]->id >= place || graph->nodes.items[node->operands[at]->id] != node->operands[at])
      return "an operand does not come before it in this graph";
  for (int axis = 0; axis < MAX_RANK; axis++)
    if (axis < node->shape.rank ? node->shape.dims[axis] < 1 : node->shape.dims[axis] != 0)
      return "its shape is malformed";
  return fits[node_kind(node)](node) ? NULL : "its type, shape or attributes do not fit its operands";
}

const char *verify_graph(const Graph *graph) {
  EACH (node, graph->nodes) {
    const char *fault = node_fault(graph, node, node_at);
    if (fault)
      return arena_printf(graph->arena, "%s: %s", node_text(graph->arena, node), fault);
  }
  return NULL;
}

static bool port_fits(const Node *node, PortList ports) {
  int slot = node->attr.slot;
  return slot >= 0 && slot < ports.count && is_like(node, ports.items[slot].type, ports.items[slot].shape);
}

// Each result is written once, and each state at most once.
static const char *verify_program(const Net *net, const Program *program) {
  bool *written = NEW_ARRAY(net->arena, bool, program->results.count + net->states.count);
  int results = 0;
  EACH (node, program->graph->nodes) {
    if ((node->op == OP_INPUT && !port_fits(node, net->inputs)) ||
        (node->op == OP_OUTPUT && !port_fits(node, program->results)))
      return arena_printf(net->arena, "%s: it does not match its port", node_text(net->arena, node));
    if (node->op != OP_OUTPUT && node->op != OP_ASSIGN)
      continue;
    int place = node->op == OP_OUTPUT ? node->attr.slot : program->results.count + node->attr.state->slot;
    if (written[place])
      return arena_printf(net->arena, "%s: that is already written", node_text(net->arena, node));
    written[place] = true;
    results += node->op == OP_OUTPUT;
  }
  return results == program->results.count ? NULL : "a result is never written";
}

const char *verify_net(const Net *net) {
  const char *fault = NULL;
  for (int kind = 0; kind < NETC_PROGRAM_COUNT && !fault; kind++) {
    const Program *program = &net->programs[kind];
    if (program->graph) {
      fault = verify_graph(program->graph);
      fault = fault ? fault : verify_program(net, program);
    }
  }
  return fault;
}
