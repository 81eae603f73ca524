#include "graph/print.h"

#include <inttypes.h>

#include "support/writer.h"

static void write_numbers(Writer *out, const char *label, const int64_t *numbers, int count) {
  write_text(out, " %s=[", label);
  for (int at = 0; at < count; at++)
    write_text(out, "%s%" PRId64, at ? ", " : "", numbers[at]);
  write_text(out, "]");
}

static void write_unless_zero(Writer *out, const char *label, int64_t number) {
  if (number != 0)
    write_text(out, " %s=%" PRId64, label, number);
}

static void write_axes(Writer *out, const Node *node) {
  int64_t axes[MAX_RANK] = {0};
  int count = 0;
  for (int axis = 0; axis < MAX_RANK; axis++) {
    if (node->op == OP_TRANSPOSE && axis < node->shape.rank)
      axes[count++] = node->attr.order[axis];
    else if (node->attr.axes & AXIS(axis))
      axes[count++] = axis;
  }
  if (count > 0)
    write_numbers(out, node->op == OP_TRANSPOSE ? "order" : "axes", axes, count);
}

static void write_geometry(Writer *out, const ConvGeometry *conv, int spatial) {
  write_numbers(out, "stride", conv->stride, spatial);
  write_numbers(out, "pad", conv->pad, spatial);
  write_numbers(out, "dilation", conv->dilation, spatial);
  write_unless_zero(out, "groups", conv->groups > 1 ? conv->groups : 0);
  write_unless_zero(out, "per_row", conv->per_row);
}

// An attribute that is zero is left out.
static void write_attributes(Writer *out, const Node *node) {
  const Attributes *attr = &node->attr;
  if (attr->state)
    write_text(out, " %s", attr->state->name);
  if (node->op == OP_CONSTANT || attr->value != 0)
    write_text(out, " value=%.9g", attr->value);
  write_unless_zero(out, "slot", attr->slot);
  write_unless_zero(out, "axis", attr->axis);
  write_unless_zero(out, "start", attr->start);
  write_unless_zero(out, "step", attr->step);
  write_axes(out, node);
  write_unless_zero(out, "parts", attr->parts);
  write_unless_zero(out, "heads", attr->heads);
  write_unless_zero(out, "causal", attr->causal);
  write_unless_zero(out, "cell", attr->cell);
  if (attr->conv.groups > 0)
    write_geometry(out, &attr->conv, (int)min64(node->shape.rank - 2, MAX_SPATIAL));
}

static void write_node(Writer *out, const Node *node) {
  write_text(out, "%%%d = %s", node->id, op_table[node->op].name);
  for (int at = 0; at < node->operand_count; at++)
    write_text(out, " %%%d", node->operands[at]->id);
  write_attributes(out, node);
  write_text(out, ": %s%s", type_name(node->type), shape_text(out->arena, node->shape));
}

const char *node_text(Arena *arena, const Node *node) {
  Writer out = {.arena = arena};
  write_node(&out, node);
  return written(&out);
}

const char *graph_text(const Graph *graph) {
  Writer out = {.arena = graph->arena};
  EACH (node, graph->nodes) {
    write_node(&out, node);
    write_text(&out, "\n");
  }
  return written(&out);
}
