#include "onnx/tensor.h"

#include <math.h>

#include "support/writer.h"

enum {
  MAX_FOLDED_IN_ALL = 1 << 25,
  MAX_LISTED_FLOATS = 16, // in the text; more are saved with the weights
  MAX_LISTED_INTS = 128,
  EXACT_IN_FLOAT = 1 << 24
};

_Noreturn void refuse(Importer *in, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  in->refusal = arena_vprintf(in->arena, format, arguments);
  va_end(arguments);
  longjmp(*in->on_refusal, 1);
}

Sizes checked_sizes(Importer *in, Sizes shape) {
  double count = 1;
  for (int axis = 0; axis < shape.rank; axis++) {
    double size = shape.at[axis].value;
    count *= fmax(size, 1);
    if (is_unwieldy(shape.at[axis]))
      refuse(in, "a size is too complex a function of the symbolic sizes");
    if (!(size >= 0) || size != floor(size) || count > INT32_MAX)
      refuse(in, "it would give a tensor of shape %s, which is impossible or too large",
             shape_text(in->arena, default_shape(shape)));
  }
  return shape;
}

Sizes sizes_insert(Importer *in, Sizes shape, int axis, Number size) {
  if (shape.rank == MAX_SOURCE_RANK)
    refuse(in, "tensors of over %d axes are not supported", MAX_SOURCE_RANK);
  for (int moved = shape.rank++; moved > axis; moved--)
    shape.at[moved] = shape.at[moved - 1];
  return sizes_with(shape, axis, size);
}

int64_t element_count(const Tensor *x) {
  return shape_count(default_shape(x->shape));
}

static Tensor *new_tensor(Importer *in, DataType type, Sizes shape) {
  Tensor tensor = {.type = type, .shape = checked_sizes(in, shape)};
  return arena_copy(in->arena, &tensor, sizeof tensor);
}

Tensor *stored_tensor(Importer *in, const Onnx__TensorProto *proto) {
  netc_array array;
  const char *problem = read_stored(in->model, proto, &array);
  if (problem)
    refuse(in, "%s", problem);
  Sizes shape = {.rank = array.rank};
  for (int axis = 0; axis < array.rank; axis++)
    shape.at[axis] = constant((double)array.shape[axis]);
  Tensor *x = new_tensor(in, (DataType)proto->data_type, shape);
  x->stored = array;
  return x;
}

Tensor *known_tensor(Importer *in, DataType type, Sizes shape, const Number *elements) {
  Tensor *x = new_tensor(in, type, shape);
  x->elements = arena_copy(in->arena, elements, (size_t)element_count(x) * sizeof(Number));
  return x;
}

Tensor *scalar_tensor(Importer *in, DataType type, Number value) {
  return known_tensor(in, type, (Sizes){0}, &value);
}

Tensor *filled_tensor(Importer *in, DataType type, Sizes shape, Number value) {
  const char *dims = sizes_text(in->arena, shape);
  Term term = {
      .kind = TERM_CALL, .function = "expand", .subject = element_text(in, type, value), .text = dims};
  if (is_float_type(type) && (is_exactly(value, 0) || is_exactly(value, 1)))
    term = (Term){.kind = TERM_CALL, .function = value.value == 0 ? "zeros" : "ones", .subject = dims};
  Tensor *x = term_tensor(in, type, shape, term);
  x->fill = arena_copy(in->arena, &value, sizeof value);
  return x;
}

Tensor *term_tensor(Importer *in, DataType type, Sizes shape, Term term) {
  Tensor *x = new_tensor(in, type, shape);
  term.name = term.name ? term.name : in->hint;
  x->term = add_term(&in->script, term);
  return x;
}

Tensor *call_tensor(Importer *in, Sizes shape, const char *function, Tensor *subject, const char *arguments) {
  Term call = {.kind = TERM_CALL, .function = function, .subject = refer(in, subject), .text = arguments};
  Tensor *x = term_tensor(in, subject->type, shape, call);
  x->has_weights = subject->has_weights;
  x->name = subject->name;
  return x;
}

Tensor *retyped(Importer *in, const Tensor *x, DataType type) {
  Tensor *copy = arena_copy(in->arena, x, sizeof *x);
  copy->type = type;
  return copy;
}

Tensor *with_own_sizes(Importer *in, Tensor *x, Sizes before) {
  for (int axis = 0; axis < x->shape.rank; axis++) {
    Number *size = &x->shape.at[axis];
    if (size->product && !same_number(*size, before.at[axis]))
      *size = symbolic(in->arena, size->value, TEXT(in, "shape(%s)[%d]", refer(in, x), axis));
  }
  return x;
}

Number *room_for_elements(Importer *in, const Tensor *result) {
  int64_t count = element_count(result);
  bool is_small = count <= MAX_LISTED_INTS;
  if (!are_constant(result->shape) || count > MAX_FOLDED ||
      (!is_small && in->folded + count > MAX_FOLDED_IN_ALL))
    return NULL;
  in->folded += count;
  return NEW_ARRAY(in->arena, Number, count);
}

const Number *elements_of(Importer *in, Tensor *x, int64_t most) {
  int64_t count = element_count(x);
  if (count > most)
    return NULL;
  Number *elements = !x->elements && (x->stored.bytes || x->fill) ? room_for_elements(in, x) : NULL;
  for (int64_t at = 0; elements && at < count; at++) {
    netc_problem problem;
    if (x->fill)
      elements[at] = *x->fill;
    else
      netc_convert(&x->stored, at, 1, NETC_TYPE_F64, &elements[at].value, &problem);
  }
  return x->elements = elements ? elements : x->elements;
}

bool is_uniform(Importer *in, Tensor *x, double *value) {
  int64_t count = x->fill ? 1 : element_count(x);
  const Number *elements = x->fill ? x->fill : elements_of(in, x, MAX_FOLDED);
  for (int64_t at = 0; elements && at < count; at++)
    if (!is_exactly(elements[at], elements[0].value))
      return false;
  *value = elements && count ? elements[0].value : 0;
  return elements && count;
}

bool as_array(Importer *in, Tensor *x, netc_array *array) {
  *array = x->stored;
  if (x->stored.bytes)
    return true;
  const Number *elements = elements_of(in, x, MAX_FOLDED);
  if (!elements)
    return false;
  netc_type type = x->type == DATA(DOUBLE) || !is_float_type(x->type) ? NETC_TYPE_F64 : NETC_TYPE_F32;
  *array = (netc_array){.element = netc_element_of(type), .rank = x->shape.rank};
  for (int axis = 0; axis < array->rank; axis++)
    array->shape[axis] = integer_of(x->shape.at[axis]);
  int64_t count = element_count(x);
  void *bytes = arena_allocate(in->arena, (size_t)count * (size_t)array->element.width);
  array->bytes = bytes;
  for (int64_t at = 0; at < count; at++) {
    if (elements[at].product)
      return false;
    netc_store_number(bytes, type, at, elements[at].value);
  }
  return true;
}

const char *element_text(Importer *in, DataType type, Number element) {
  if (element.product)
    return number_operand(in->arena, element);
  if (type == DATA(BOOL))
    return element.value != 0 ? "true" : "false";
  return is_float_type(type) ? float_text(in->arena, element.value, type == DATA(FLOAT))
                             : number_text(in->arena, element);
}

static const Number *write_list(Importer *in, Writer *out, const Tensor *x, int axis, const Number *next) {
  if (axis == x->shape.rank) {
    write_text(out, "%s", element_text(in, x->type, *next));
    return next + 1;
  }
  write_text(out, "[");
  for (int64_t at = 0; at < integer_of(x->shape.at[axis]); at++) {
    write_text(out, "%s", at ? ", " : "");
    next = write_list(in, out, x, axis + 1, next);
  }
  write_text(out, "]");
  return next;
}

static const Term *listed_term(Importer *in, const Tensor *x) {
  Writer list = {.arena = in->arena};
  if (element_count(x) == 0)
    write_text(&list, "[]");
  else
    write_list(in, &list, x, 0, x->elements);
  return add_term(&in->script, (Term){TERM_CALL, "table", "tensor", .subject = written(&list)});
}

// Weights are floats, so ints and bools are saved as floats and converted back.
static const Term *saved_term(Importer *in, Tensor *x) {
  SavedWeight weight = {.name = ""};
  const Number *ints = is_float_type(x->type) ? NULL : elements_of(in, x, MAX_FOLDED);
  bool is_exact = is_float_type(x->type) || ints;
  for (int64_t at = 0; ints && at < element_count(x); at++)
    is_exact &= fabs(ints[at].value) <= EXACT_IN_FLOAT;
  if (!is_exact || !as_array(in, x, &weight.array))
    refuse(in, "a large table of integers past %d, or of symbolic sizes, is not supported", EXACT_IN_FLOAT);
  Term term = {TERM_WEIGHT, x->name ? x->name : "constant", .text = sizes_text(in->arena, x->shape),
               .is_frozen = !x->is_weight};
  PUSH(in->arena, term.weights, weight);
  const Term *saved = add_term(&in->script, term);
  return ints ? add_term(&in->script, (Term){TERM_CALL, "table", "int",
                                             .subject = mention(in->arena, saved, BINDS_AS_PIPE)})
              : saved;
}

const char *refer_within(Importer *in, Tensor *x, Precedence least) {
  bool is_listed = !x->has_weights && !(x->fill && element_count(x) > 1) &&
                   elements_of(in, x, is_float_type(x->type) ? MAX_LISTED_FLOATS : MAX_LISTED_INTS);
  if (is_listed && x->shape.rank == 0)
    return element_text(in, x->type, x->elements[0]);
  if (!is_listed && !x->term)
    x->term = saved_term(in, x);
  return mention(in->arena, is_listed ? listed_term(in, x) : x->term, least);
}

const char *refer(Importer *in, Tensor *x) {
  return refer_within(in, x, BINDS_AS_PIPE);
}
