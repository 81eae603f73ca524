// Constants, and what is known from shapes alone.
#include <math.h>

#include "onnx/arithmetic.h"
#include "onnx/operators.h"

static Tensor *tensor_attribute(Importer *in, const char *name) {
  const Onnx__AttributeProto *attribute = find_attribute(in, name);
  if (attribute && !attribute->t)
    refuse(in, "attribute `%s` is not a tensor", name);
  return attribute ? stored_tensor(in, attribute->t) : NULL;
}

static Tensor *vector_of(Importer *in, DataType type, Numbers list) {
  return known_tensor(in, type, SIZES(constant(list.count)), list.at);
}

static Tensor *translate_constant(Importer *in) {
  if (find_attribute(in, "value"))
    return tensor_attribute(in, "value");
  if (find_attribute(in, "value_float"))
    return scalar_tensor(in, DATA(FLOAT), constant(float_attribute(in, "value_float", 0)));
  if (find_attribute(in, "value_int"))
    return scalar_tensor(in, DATA(INT64), constant((double)int_attribute(in, "value_int", 0)));
  if (find_attribute(in, "value_floats"))
    return vector_of(in, DATA(FLOAT), listed(in, "value_floats", NO_INPUT));
  return vector_of(in, DATA(INT64), required_list(in, "value_ints", NO_INPUT));
}

static Tensor *translate_constant_of_shape(Importer *in) {
  Tensor *value = tensor_attribute(in, "value");
  if (value && element_count(value) != 1)
    refuse(in, "attribute `value` is not one number");
  Sizes shape = as_sizes(in, required_list(in, "shape", 0));
  return filled_tensor(in, value ? value->type : DATA(FLOAT), shape,
                       value ? *elements_of(in, value, 1) : constant(0));
}

static int shape_bound(Importer *in, const char *name, int otherwise, int rank) {
  int64_t bound = int_attribute(in, name, otherwise);
  return (int)(bound < 0 ? max64(bound + rank, 0) : min64(bound, rank));
}

static Tensor *translate_shape(Importer *in) {
  const Sizes *shape = &input(in, 0)->shape;
  int start = shape_bound(in, "start", 0, shape->rank),
      end = shape_bound(in, "end", shape->rank, shape->rank);
  return vector_of(in, DATA(INT64), (Numbers){shape->at + start, end > start ? end - start : 0});
}

static Tensor *translate_size(Importer *in) {
  Sizes shape = input(in, 0)->shape;
  return scalar_tensor(in, DATA(INT64), sizes_product(in->arena, shape, 0, shape.rank));
}

static Number one_number(Importer *in, const char *name, int position) {
  Numbers list = required_list(in, name, position);
  if (list.count != 1)
    refuse(in, "input `%s` is not one number", name);
  return list.at[0];
}

static Tensor *translate_range(Importer *in) {
  Arena *arena = in->arena;
  DataType type = input(in, 0)->type;
  Number start = one_number(in, "start", 0), delta = one_number(in, "delta", 2);
  Number span = number_difference(arena, one_number(in, "limit", 1), start);
  Number count = constant(fmax(ceil(span.value / delta.value), 0));
  if (is_exactly(delta, 1) && span.product && !is_float_type(type))
    count = span;
  else if (span.product || delta.product)
    count = symbolic(
        arena, count.value,
        TEXT(in, "int(-floor(-%s / %s))", number_operand(arena, span), number_operand(arena, delta)));
  Tensor *steps =
      term_tensor(in, DATA(INT64), SIZES(count),
                  (Term){.kind = TERM_CALL, .function = "arange", .subject = number_text(arena, count)});
  Number *elements = room_for_elements(in, steps);
  for (int64_t at = 0; elements && at < element_count(steps); at++)
    elements[at] = constant((double)at);
  steps->elements = elements;
  steps = is_float_type(type) ? mapped(in, steps, type, "float", trunc) : retyped(in, steps, type);
  steps = is_exactly(delta, 1) ? steps : combined(in, steps, "*", scalar_tensor(in, type, delta));
  return is_exactly(start, 0) ? steps : combined(in, steps, "+", scalar_tensor(in, type, start));
}

const Operator constant_operators[] = {
    {"Constant", translate_constant, 0, .attributes = "value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", translate_constant_of_shape, 1, "value", .takes_ints = true},
    {"Shape", translate_shape, 1, "start end", .takes_ints = true},
    {"Size", translate_size, 1, .takes_ints = true},
    {"Range", translate_range, 3, .takes_ints = true},
    {0},
};
