#include "onnx/node.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_LIST = 4096 };

#define ATTRIBUTE(kind) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##kind

int input_count(const Importer *in) {
  return (int)in->node->n_input;
}

Tensor *optional_input(Importer *in, int position) {
  return position >= 0 && position < input_count(in) ? in->inputs[position] : NULL;
}

Tensor *input(Importer *in, int position) {
  Tensor *x = optional_input(in, position);
  if (!x)
    refuse(in, "input %d is missing", position);
  return x;
}

Tensor *ranked_input(Importer *in, int position, int least, int greatest) {
  Tensor *x = input(in, position);
  if (x->shape.rank < least || x->shape.rank > greatest)
    refuse(in, "input %d has %d axes, where %d to %d are supported", position, x->shape.rank, least,
           greatest);
  return x;
}

bool wants_output(const Importer *in, int position) {
  return position < (int)in->node->n_output && *in->node->output[position];
}

void give_output(Importer *in, int position, Tensor *x) {
  if (wants_output(in, position))
    in->outputs[position] = x;
}

const Onnx__AttributeProto *find_attribute(Importer *in, const char *name) {
  for (size_t at = 0; at < in->node->n_attribute; at++)
    if (strcmp(in->node->attribute[at]->name, name) == 0) {
      in->is_attribute_read[at] = true;
      return in->node->attribute[at];
    }
  return NULL;
}

static const Onnx__AttributeProto *typed_attribute(Importer *in, const char *name,
                                                   Onnx__AttributeProto__AttributeType type) {
  const Onnx__AttributeProto *attribute = find_attribute(in, name);
  if (attribute && attribute->type != type)
    refuse(in, "attribute `%s` has the wrong type", name);
  return attribute;
}

int64_t int_attribute(Importer *in, const char *name, int64_t otherwise) {
  const Onnx__AttributeProto *attribute = typed_attribute(in, name, ATTRIBUTE(INT));
  return attribute ? integer_of(constant((double)attribute->i)) : otherwise;
}

int64_t required_int_attribute(Importer *in, const char *name) {
  if (!find_attribute(in, name))
    refuse(in, "attribute `%s` is missing", name);
  return int_attribute(in, name, 0);
}

double float_attribute(Importer *in, const char *name, double otherwise) {
  const Onnx__AttributeProto *attribute = typed_attribute(in, name, ATTRIBUTE(FLOAT));
  return attribute ? attribute->f : otherwise;
}

const char *attribute_text(Arena *arena, const Onnx__AttributeProto *attribute) {
  if (attribute->type == ATTRIBUTE(STRING))
    return arena_printf(arena, "%.*s", (int)min64((int64_t)attribute->s.len, 100),
                        attribute->s.len ? (const char *)attribute->s.data : "");
  return attribute->type == ATTRIBUTE(FLOAT) ? float_text(arena, attribute->f, true)
                                             : arena_printf(arena, "%" PRId64, attribute->i);
}

bool attribute_is(Importer *in, const char *name, const char *otherwise, const char *value) {
  const Onnx__AttributeProto *attribute = typed_attribute(in, name, ATTRIBUTE(STRING));
  return strcmp(attribute ? attribute_text(in->arena, attribute) : otherwise, value) == 0;
}

const char *with_argument(Importer *in, const char *arguments, const char *format, ...) {
  va_list values;
  va_start(values, format);
  const char *added = arena_vprintf(in->arena, format, values);
  va_end(values);
  return arguments && *arguments ? TEXT(in, "%s, %s", arguments, added) : added;
}

const char *attributes_as_arguments(Importer *in) {
  const char *arguments = NULL;
  for (size_t at = 0; at < in->node->n_attribute; at++) {
    const Onnx__AttributeProto *attribute = in->node->attribute[at];
    typed_attribute(in, attribute->name,
                    attribute->type == ATTRIBUTE(INT) ? ATTRIBUTE(INT) : ATTRIBUTE(FLOAT));
    arguments = with_argument(in, arguments, "%s=%s", attribute->name, attribute_text(in->arena, attribute));
  }
  return arguments;
}

static Numbers attribute_list(Importer *in, const Onnx__AttributeProto *attribute) {
  bool has_floats = attribute->type == ATTRIBUTE(FLOATS);
  size_t count = has_floats ? attribute->n_floats : attribute->n_ints;
  if ((!has_floats && attribute->type != ATTRIBUTE(INTS)) || count > MAX_LIST)
    refuse(in, "attribute `%s` is not a list of at most %d numbers", attribute->name, MAX_LIST);
  Number *numbers = NEW_ARRAY(in->arena, Number, count);
  for (size_t at = 0; at < count; at++)
    numbers[at] = constant(has_floats ? attribute->floats[at] : (double)attribute->ints[at]);
  return (Numbers){numbers, (int)count};
}

Numbers listed(Importer *in, const char *name, int position) {
  Tensor *x = optional_input(in, position);
  if (!x) {
    const Onnx__AttributeProto *attribute = find_attribute(in, name);
    return attribute ? attribute_list(in, attribute) : (Numbers){0};
  }
  const Number *elements = elements_of(in, x, MAX_LIST);
  if (!elements)
    refuse(in, "input `%s` is computed at run time, but has to be known at import", name);
  return (Numbers){elements, (int)element_count(x)};
}

Numbers required_list(Importer *in, const char *name, int position) {
  Numbers list = listed(in, name, position);
  if (!list.at)
    refuse(in, "`%s` is missing", name);
  return list;
}

int64_t fixed_integer(Importer *in, Number number, const char *name) {
  if (number.product)
    refuse(in, "`%s` depends on a symbolic size, which is not supported", name);
  return integer_of(number);
}

int as_axis_of(Importer *in, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    refuse(in, "axis %" PRId64 " is out of range for %d axes", axis, rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

Axes as_axes_of(Importer *in, Numbers axes, int rank) {
  Axes set = 0;
  if (rank > MAX_SOURCE_RANK)
    refuse(in, "tensors of over %d axes are not supported", MAX_SOURCE_RANK);
  for (int at = 0; at < axes.count; at++) {
    Axes axis = AXIS(as_axis_of(in, fixed_integer(in, axes.at[at], "axes"), rank));
    if (set & axis)
      refuse(in, "an axis is given twice");
    set |= axis;
  }
  return set;
}

Sizes as_sizes(Importer *in, Numbers list) {
  Sizes sizes = {0};
  for (int at = 0; at < list.count; at++)
    sizes = sizes_insert(in, sizes, at, list.at[at]);
  return sizes;
}

const char *axes_text(Importer *in, Axes axes) {
  const char *list = "";
  for (int axis = 0; axis < MAX_SOURCE_RANK; axis++)
    list = axes & AXIS(axis) ? with_argument(in, list, "%d", axis) : list;
  return strchr(list, ',') ? TEXT(in, "[%s]", list) : list;
}

void require_same_size(Importer *in, Number a, Number b, const char *what) {
  if (a.value != b.value)
    refuse(in, "%s do not fit: %.0f against %.0f", what, a.value, b.value);
}
