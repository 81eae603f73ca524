// Tensors that are made from nothing.
#include "front/builtins.h"
#include "front/operands.h"
#include "front/weights.h"
#include "graph/compose.h"

typedef struct {
  Shape shape;
  Type type;
  LIST(double) elements;
} Table;

static void read_elements(const Call *call, Table *table, Value value, int axis) {
  bool is_leaf = axis == table->shape.rank;
  if (is_leaf ? !is_number(value) : value.kind != VALUE_LIST || value.count != table->shape.dims[axis])
    fail_argument(call, "list", "lists of numbers that have one length at each depth");
  for (int at = 0; at < value.count; at++)
    read_elements(call, table, value.items[at], axis + 1);
  if (is_leaf) {
    table->type = promoted(table->type, type_of(value));
    PUSH(call->arena, table->elements, real_of(value));
  }
}

static Value run_tensor(const Call *call) {
  Table table = {.type = TYPE_BOOL};
  for (Value part = argument(call, "list"); part.kind == VALUE_LIST; part = part.items[0]) {
    if (part.count == 0)
      fail_call(call, "a tensor has at least one element, so no list can be empty");
    check_rank(call->tracer, call->span, table.shape.rank + 1);
    table.shape = shape_insert(table.shape, table.shape.rank, part.count);
  }
  spend(call->tracer, call->span, 3 * shape_count(checked_shape(call->tracer, call->span, table.shape)));
  read_elements(call, &table, argument(call, "list"), 0);
  EACH (element, table.elements)
    if (table.type == TYPE_INT && (element < INT32_MIN || element > INT32_MAX))
      fail_call(call, "%.0f does not fit in the 32 bits of an int tensor", element);
  Node *stored = build_table(call->graph, promoted(table.type, TYPE_INT), table.shape, table.elements.items);
  return tensor_value(build_cast(call->graph, stored, table.type));
}

static Value run_filled(const Call *call) {
  return tensor_value(
      build_constant(call->graph, TYPE_FLOAT, dims_argument(call, "dims"), call->builtin->variant));
}

static Value run_arange(const Call *call) {
  return tensor_value(build_iota(call->graph, SHAPE(size_argument(call, "n")), 0));
}

static Value run_rand(const Call *call) {
  return tensor_value(build_uniform(call->graph, call->tracer->net, dims_argument(call, "dims")));
}

static Value run_randn(const Call *call) {
  return tensor_value(build_normal(call->graph, call->tracer->net, dims_argument(call, "dims")));
}

// Like a `param`, but named as a layer is, so that the name can be any text.
static Value run_learned(const Call *call) {
  Shape shape = dims_argument(call, "dims");
  Start start = {
      .kind = START_COMPUTED,
      .node = broadcast_floats(call->tracer, call->span, "the first value", argument(call, "first"), shape)};
  return tensor_value(layer_weight(call, "", shape, start)->node);
}

const Builtin source_builtins[] = {
    {"learned(dims, first=0)", run_learned, .is_layer = true},
    {"tensor(list)", .run = run_tensor},
    {"zeros(dims)", run_filled, .variant = 0, .takes_sizes = true},
    {"ones(dims)", run_filled, .variant = 1, .takes_sizes = true},
    {"arange(n)", .run = run_arange, .takes_sizes = true},
    {"rand(dims)", .run = run_rand, .takes_sizes = true},
    {"randn(dims)", .run = run_randn, .takes_sizes = true},
    {0},
};
