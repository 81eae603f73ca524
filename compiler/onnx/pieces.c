#include "onnx/pieces.h"

#include <inttypes.h>

#include "onnx/node.h"
#include "onnx/views.h"

static Tensor *subscripted(Importer *in, Tensor *x, Sizes shape, int axis, const char *subscript) {
  const char *text = TEXT(in, "%s[%.*s%s]", refer_within(in, x, BINDS_AS_NAME), 3 * axis,
                          ":, :, :, :, :, :, :, ", subscript);
  Tensor *result = term_tensor(in, x->type, shape,
                               (Term){.kind = TERM_EXPRESSION, .text = text, .precedence = BINDS_AS_NAME});
  result->has_weights = x->has_weights;
  result->name = x->name;
  return result;
}

static void fold_run(Importer *in, Tensor *result, Tensor *x, int axis, int64_t start, int64_t step) {
  int64_t strides[MAX_SOURCE_RANK] = {0};
  for (int at = 0; at < x->shape.rank; at++)
    strides[at] = stride_along(x, at) * (at == axis ? step : 1);
  fold_strided(in, result, x, start * stride_along(x, axis), strides);
}

static Tensor *slice_directly(Importer *in, Tensor *x, int axis, Number start, Number end, int64_t step) {
  Number size = x->shape.at[axis];
  bool from_start = !start.product && (start.value == 0 || start.value <= -INT32_MAX);
  bool to_end =
      same_number(end, size) || (!end.product && end.value >= (size.product ? INT32_MAX : size.value));
  if (from_start && to_end && step == 1)
    return x;
  int64_t first = clipped(integer_of(start), integer_of(size)),
          last = clipped(integer_of(end), integer_of(size));
  Number count = constant((double)ceil_div(max64(last - first, 0), step));
  bool is_fixed = !size.product && !start.product && !end.product;
  Sizes shape = sizes_with(x->shape, axis, is_fixed ? count : symbolic(in->arena, count.value, "?"));
  if (x->fill && is_fixed)
    return filled_tensor(in, x->type, shape, *x->fill);
  const char *bounds = TEXT(in, "%s:%s", from_start ? "" : number_text(in->arena, start),
                            to_end ? "" : number_text(in->arena, end));
  Tensor *result =
      subscripted(in, x, shape, axis, step == 1 ? bounds : TEXT(in, "%s:%" PRId64, bounds, step));
  fold_run(in, result, x, axis, first, step);
  return with_own_sizes(in, result, x->shape);
}

Tensor *sliced(Importer *in, Tensor *x, int axis, Number start, Number end, int64_t step) {
  Unviewed unviewed = unview(in, x, axis, false);
  return view_again(in, &unviewed,
                    slice_directly(in, unviewed.inner, unviewed.axis, start, end, min64(step, INT32_MAX)));
}

Tensor *part_of(Importer *in, Tensor *x, int axis, int64_t start, int64_t count) {
  return sliced(in, x, axis, constant((double)start), constant((double)(start + count)), 1);
}

static int64_t checked_index(Importer *in, int64_t index, Number size) {
  if (index < -integer_of(size) || index >= integer_of(size))
    refuse(in, "index %" PRId64 " is out of range for a size of %.0f", index, size.value);
  return index < 0 ? index + integer_of(size) : index;
}

Tensor *indexed(Importer *in, Tensor *x, int axis, int64_t index) {
  int64_t place = checked_index(in, index, x->shape.at[axis]);
  if (is_exactly(x->shape.at[axis], 1))
    return squeezed(in, x, AXIS(axis));
  Unviewed unviewed = unview(in, x, axis, false);
  Tensor *inner = unviewed.inner;
  Tensor *item = subscripted(in, inner, sizes_without(inner->shape, AXIS(unviewed.axis)), unviewed.axis,
                             TEXT(in, "%" PRId64, index));
  int64_t strides[MAX_SOURCE_RANK] = {0};
  for (int at = 0; at < item->shape.rank; at++)
    strides[at] = stride_along(inner, at + (at >= unviewed.axis));
  fold_strided(in, item, inner, place * stride_along(inner, unviewed.axis), strides);
  return squeezed(in, view_again(in, &unviewed, unsqueezed(in, item, unviewed.axis)), AXIS(axis));
}

Tensor *flipped(Importer *in, Tensor *x, int axis) {
  Tensor *result = call_tensor(in, x->shape, "flip", x, TEXT(in, "%d", axis));
  fold_run(in, result, x, axis, integer_of(x->shape.at[axis]) - 1, -1);
  return result;
}

Tensor *counted_from_start(Importer *in, Tensor *index, Number size) {
  if (is_float_type(index->type))
    refuse(in, "the indices are not integers");
  const Number *known = elements_of(in, index, MAX_FOLDED);
  bool may_be_negative = !known && index->type != DATA(UINT8);
  for (int64_t at = 0; known && at < element_count(index); at++)
    may_be_negative |= checked_index(in, integer_of(known[at]), size) != integer_of(known[at]);
  return may_be_negative ? call_tensor(in, index->shape, "from_end", index, number_text(in->arena, size))
                         : index;
}

static void fold_take(Importer *in, Tensor *result, Tensor *x, Tensor *index, int axis) {
  const Number *places = elements_of(in, index, MAX_FOLDED),
               *from = places ? elements_of(in, x, MAX_FOLDED) : NULL;
  Number *elements = from && !x->has_weights ? room_for_elements(in, result) : NULL;
  int64_t run = stride_along(x, axis), count = element_count(index), size = integer_of(x->shape.at[axis]);
  for (int64_t at = 0; elements && at < element_count(result); at++) {
    Number place = places[at / run % count];
    if (place.product)
      return;
    elements[at] =
        from[(at / run / count * size + checked_index(in, integer_of(place), x->shape.at[axis])) * run +
             at % run];
  }
  result->elements = elements;
}

Tensor *taken(Importer *in, Tensor *x, Tensor *index, int axis) {
  Sizes shape = sizes_without(x->shape, AXIS(axis));
  for (int at = 0; at < index->shape.rank; at++)
    shape = sizes_insert(in, shape, axis + at, index->shape.at[at]);
  const char *places = refer(in, counted_from_start(in, index, x->shape.at[axis]));
  Tensor *result = call_tensor(in, shape, "take", x, TEXT(in, "%s, axis=%d", places, axis));
  fold_take(in, result, x, index, axis);
  return result;
}

Sizes broadcast_sizes(Importer *in, Sizes a, Sizes b) {
  Sizes longer = a.rank >= b.rank ? a : b, shorter = a.rank >= b.rank ? b : a;
  for (int axis = 0; axis < shorter.rank; axis++) {
    Number *size = &longer.at[axis + longer.rank - shorter.rank], other = shorter.at[axis];
    if (size->value != other.value && size->value != 1 && other.value != 1)
      refuse(in, "shapes %s and %s cannot be broadcast together", shape_text(in->arena, default_shape(a)),
             shape_text(in->arena, default_shape(b)));
    if (is_exactly(*size, 1) || (size->value == 1 && other.value != 1))
      *size = other;
  }
  return checked_sizes(in, longer);
}

Tensor *expanded(Importer *in, Tensor *x, Sizes shape) {
  shape = broadcast_sizes(in, x->shape, checked_sizes(in, shape));
  double value;
  if (same_sizes(shape, x->shape))
    return x;
  if (!x->has_weights && is_uniform(in, x, &value))
    return filled_tensor(in, x->type, shape, constant(value));
  Tensor *result = call_tensor(in, shape, "expand", x, sizes_text(in->arena, shape));
  int64_t strides[MAX_SOURCE_RANK] = {0};
  for (int axis = 0; axis < x->shape.rank; axis++)
    strides[axis + shape.rank - x->shape.rank] = x->shape.at[axis].value == 1 ? 0 : stride_along(x, axis);
  fold_strided(in, result, x, 0, strides);
  return result;
}

static void fold_join(Importer *in, Tensor *result, Tensor *const *parts, int count, int axis) {
  for (int at = 0; at < count; at++)
    if (!elements_of(in, parts[at], MAX_FOLDED))
      return;
  Number *elements = room_for_elements(in, result);
  int64_t whole = stride_along(result, axis - 1), start = 0;
  for (int at = 0; elements && at < count; at++) {
    int64_t run = stride_along(parts[at], axis - 1);
    for (int64_t element = 0; element < element_count(parts[at]); element++)
      elements[element / run * whole + start + element % run] = parts[at]->elements[element];
    start += run;
  }
  result->elements = elements;
}

static Sizes joined_sizes(Importer *in, Tensor *const *parts, int count, int axis) {
  Sizes shape = sizes_with(parts[0]->shape, axis, constant(0));
  for (int at = 0; at < count; at++) {
    Sizes part = parts[at]->shape;
    if (part.rank != shape.rank || parts[at]->type != parts[0]->type)
      refuse(in, "the parts differ in rank or type");
    for (int other = 0; other < shape.rank; other++)
      if (other != axis) {
        require_same_size(in, shape.at[other], part.at[other], "the parts' sizes");
        shape.at[other] = is_exactly(shape.at[other], 1) ? part.at[other] : shape.at[other];
      }
    shape.at[axis] = at < MAX_SOURCE_RANK || !shape.at[axis].product
                         ? number_sum(in->arena, shape.at[axis], part.at[axis])
                         : symbolic(in->arena, shape.at[axis].value + part.at[axis].value, "?");
  }
  return shape;
}

Tensor *joined(Importer *in, Tensor *const *parts, int count, int axis) {
  Sizes shape = joined_sizes(in, parts, count, axis);
  Writer list = {.arena = in->arena};
  bool has_weights = false;
  if (count == 1)
    return parts[0];
  for (int at = 0; at < count; at++) {
    // A part that was exported with a batch of 1 serves every row.
    Tensor *part = expanded(in, parts[at], sizes_with(shape, axis, parts[at]->shape.at[axis]));
    if (element_count(part) > 0)
      write_text(&list, "%s%s", list.length ? ", " : "", refer(in, part));
    has_weights |= part->has_weights;
  }
  Term call = {.kind = TERM_CALL,
               .function = "concat",
               .subject = TEXT(in, "[%s]", written(&list)),
               .text = TEXT(in, "axis=%d", axis)};
  Tensor *result = term_tensor(in, parts[0]->type, shape, call);
  result->has_weights = has_weights;
  result->name = parts[0]->name;
  fold_join(in, result, parts, count, axis);
  return with_own_sizes(in, result, sizes_with(shape, axis, constant(0)));
}

Tensor *padded(Importer *in, Tensor *x, const Number *before, const Number *after, const char *arguments) {
  Sizes shape = x->shape;
  const char *widths = NULL;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (!widths && is_exactly(before[axis], 0) && is_exactly(after[axis], 0))
      continue;
    widths = with_argument(in, widths, "[%s, %s]", number_text(in->arena, before[axis]),
                           number_text(in->arena, after[axis]));
    shape.at[axis] = number_sum(in->arena, shape.at[axis], number_sum(in->arena, before[axis], after[axis]));
  }
  if (!widths)
    return x;
  const char *all = arguments ? TEXT(in, "[%s], %s", widths, arguments) : TEXT(in, "[%s]", widths);
  return with_own_sizes(in, call_tensor(in, shape, "pad", x, all), x->shape);
}
