#include "onnx/interface.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "onnx/blocks.h"

typedef Onnx__TensorShapeProto__Dimension Dimension;

static const Onnx__TypeProto__Tensor *tensor_type(const Onnx__ValueInfoProto *input) {
  return input->type && input->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE
             ? input->type->tensor_type
             : NULL;
}

static const Dimension *dimension_of(const Onnx__ValueInfoProto *input, size_t axis) {
  const Onnx__TypeProto__Tensor *type = tensor_type(input);
  return type && type->shape && axis < type->shape->n_dim ? type->shape->dim[axis] : NULL;
}

static bool is_fixed(const Dimension *size) {
  return size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && size->dim_value >= 0;
}

// "" for a size that is fixed, or unknown and nameless.
static const char *symbol_of(const Dimension *size) {
  return size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM && size->dim_param
             ? size->dim_param
             : "";
}

static bool is_like(const Dimension *a, const Dimension *b) {
  return is_fixed(a) ? is_fixed(b) && a->dim_value == b->dim_value
                     : !is_fixed(b) && strcmp(symbol_of(a), symbol_of(b)) == 0;
}

Interface start_interface(Importer *in, const Guesses *guesses, Onnx__ValueInfoProto *const *inputs,
                          int count) {
  Interface interface = {.in = in, .guesses = guesses};
  if (count > 0 && guesses->has_rows)
    interface.rows = dimension_of(inputs[0], 0);
  for (int at = 0; at < count; at++)
    for (size_t axis = 0; dimension_of(inputs[at], axis); axis++)
      if (strcmp(symbol_of(dimension_of(inputs[at], axis)), "batch") == 0)
        interface.rows = dimension_of(inputs[at], axis);
  interface.guessed_rows = interface.rows && strcmp(symbol_of(interface.rows), "batch") != 0;
  if (interface.rows)
    claim_identifier(&in->script, "batch");
  return interface;
}

static int64_t defined_size(Interface *interface, const char *name, int64_t otherwise) {
  EACH (define, interface->guesses->defines) {
    if (!starts_with(define, name) || define[strlen(name)] != '=')
      continue;
    char *end;
    otherwise = strtoll(define + strlen(name) + 1, &end, 10);
    if (*end || otherwise < 1 || otherwise > INT32_MAX)
      refuse(interface->in, "-D %s: a size is a positive integer", define);
  }
  return otherwise;
}

static Number define_constant(Interface *interface, const char *name, int64_t value) {
  Importer *in = interface->in;
  *map_text_slot(in->arena, &interface->names, name) = interface;
  PUSH(in->arena, in->script.constants, TEXT(in, "%s = %" PRId64, name, value));
  return symbolic(in->arena, (double)value, name);
}

static Number batch_constant(Interface *interface) {
  const Dimension *rows = interface->rows;
  Number batch = define_constant(
      interface, "batch",
      is_fixed(rows) ? rows->dim_value : defined_size(interface, "batch", interface->guesses->batch));
  if (is_fixed(rows))
    interface->in->batch = batch;
  return batch;
}

static Number size_of(Interface *interface, const Onnx__TensorShapeProto *shape, size_t axis,
                      const char *input) {
  Importer *in = interface->in;
  const Dimension *size = shape->dim[axis];
  bool is_batch = interface->rows && is_like(size, interface->rows) && (axis == 0 || *symbol_of(size));
  if (is_fixed(size) && !is_batch)
    return constant((double)size->dim_value);
  const char *key = is_batch ? "" : *symbol_of(size) ? symbol_of(size) : TEXT(in, "%s_axis%zu", input, axis);
  void **slot = map_text_slot(in->arena, &interface->constants, key);
  if (*slot)
    return *(const Number *)*slot;
  Number number;
  if (is_batch) {
    number = batch_constant(interface);
  } else {
    const char *name = claim_identifier(&in->script, key);
    name = block_named(name) || strcmp(name, "batch") == 0 ? claim_identifier(&in->script, name) : name;
    int64_t guess =
        shape->n_dim == 4 && axis > 0 ? interface->guesses->image_size : interface->guesses->other_size;
    number = define_constant(interface, name, defined_size(interface, name, guess));
  }
  *slot = arena_copy(in->arena, &number, sizeof number);
  return number;
}

Tensor *declare_input(Interface *interface, const Onnx__ValueInfoProto *input, const char *name) {
  Importer *in = interface->in;
  const Onnx__TypeProto__Tensor *declared = tensor_type(input);
  if (!declared)
    refuse(in, "sequences, maps and optionals are not supported, only tensors");
  if (!is_supported_type(declared->elem_type))
    refuse(in, "its type, %s, is not supported", data_type_name(declared->elem_type));
  if (!declared->shape)
    refuse(in, "it has no shape, not even a symbolic one");
  Sizes shape = {0};
  for (size_t axis = 0; axis < declared->shape->n_dim; axis++)
    shape = sizes_insert(in, shape, shape.rank, size_of(interface, declared->shape, axis, name));
  DataType type = (DataType)declared->elem_type;
  const char *kind = is_float_type(type)                         ? "float"
                     : type == DATA(UINT8) || type == DATA(BOOL) ? "byte"
                                                                 : "int";
  Tensor *x =
      term_tensor(in, type, shape,
                  (Term){TERM_INPUT, name, .text = TEXT(in, "%s%s", kind, sizes_text(in->arena, shape))});
  if (element_count(x) == 0)
    refuse(in, "empty tensors are not supported");
  return x;
}

void check_defines(Interface *interface) {
  Importer *in = interface->in;
  EACH (define, interface->guesses->defines) {
    const char *name = TEXT(in, "%.*s", (int)strcspn(define, "="), define);
    if (!map_find_text(&interface->names, name) || (in->batch.product && strcmp(name, "batch") == 0))
      refuse(in, "-D %s: the model has no symbolic size `%s`", define, name);
  }
}
