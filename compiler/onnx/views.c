#include "onnx/views.h"

enum { MAX_FACTORS = 16 };

// A run of elements that views have never torn apart.
typedef struct {
  Number size;
  int axis;  // of the view
  int place; // among the factors, in the order of the base's elements
} Factor;

typedef struct View {
  Tensor *base;
  int count;
  Factor factors[MAX_FACTORS]; // in the order of the view's elements
} View;

int64_t stride_along(const Tensor *x, int axis) {
  return shape_count_of(default_shape(x->shape), ~ALL_AXES(axis + 1));
}

void fold_strided(Importer *in, Tensor *result, Tensor *source, int64_t offset, const int64_t *strides) {
  const Number *from = elements_of(in, source, MAX_FOLDED);
  Number *elements = from ? room_for_elements(in, result) : NULL;
  Shape shape = default_shape(result->shape);
  for (int64_t at = 0, count = shape_count(shape); elements && at < count; at++) {
    int64_t place = offset, rest = at;
    for (int axis = shape.rank - 1; axis >= 0; rest /= shape.dims[axis--])
      place += rest % shape.dims[axis] * strides[axis];
    elements[at] = from[place];
  }
  result->elements = elements;
}

static View own_view(Tensor *x) {
  View view = {.base = x};
  for (int axis = 0; axis < x->shape.rank; axis++)
    if (!is_exactly(x->shape.at[axis], 1)) {
      view.factors[view.count] = (Factor){x->shape.at[axis], axis, view.count};
      view.count++;
    }
  return view;
}

static View view_of(Tensor *x) {
  return x->view ? *x->view : own_view(x);
}

double runs_through(Importer *in, Tensor *x, Number size) {
  View view = view_of(x);
  double runs = 1;
  Number rest;
  for (int at = 0; at < view.count; at++) {
    if (divide_exactly(in->arena, view.factors[at].size, size, &rest))
      return runs;
    runs *= view.factors[at].size.value;
  }
  return 0;
}

static void split_factor(View *view, int at, Number first, Number second) {
  int place = view->factors[at].place;
  for (int other = view->count++ - 1; other >= 0; other--) {
    view->factors[other].place += view->factors[other].place > place;
    if (other > at)
      view->factors[other + 1] = view->factors[other];
  }
  view->factors[at].size = first;
  view->factors[at + 1] = (Factor){.size = second, .place = place + 1};
}

static void merge_neighbours(Arena *arena, View *view) {
  for (int at = view->count - 2; at >= 0; at--) {
    int place = view->factors[at].place;
    if (view->factors[at + 1].place != place + 1)
      continue;
    view->factors[at].size = number_product(arena, view->factors[at].size, view->factors[at + 1].size);
    view->count--;
    for (int other = 0; other < view->count; other++) {
      view->factors[other] = view->factors[other + (other > at)];
      view->factors[other].place -= view->factors[other].place > place;
    }
  }
}

// Deals the factors out to the axes of a new shape. Returns false where a cut would fall inside one.
static bool regroup(Arena *arena, View *view, Sizes shape) {
  merge_neighbours(arena, view);
  int at = 0;
  for (int axis = 0; axis < shape.rank; axis++)
    for (Number lack = shape.at[axis], rest; !is_exactly(lack, 1); view->factors[at++].axis = axis) {
      if (at == view->count)
        return false;
      if (divide_exactly(arena, lack, view->factors[at].size, &lack))
        continue;
      if (view->count == MAX_FACTORS || !divide_exactly(arena, view->factors[at].size, lack, &rest))
        return false;
      split_factor(view, at, lack, rest);
      lack = constant(1);
    }
  return at == view->count && at <= MAX_SOURCE_RANK;
}

static Tensor *plain_reshape(Importer *in, Tensor *x, Sizes shape) {
  if (same_sizes(x->shape, shape))
    return x;
  bool flattens = shape.rank == 2 && x->shape.rank > 2 && same_number(shape.at[0], x->shape.at[0]);
  Tensor *result = flattens ? call_tensor(in, shape, "flatten", x, NULL)
                            : call_tensor(in, shape, "reshape", x, sizes_text(in->arena, shape));
  result->elements = are_constant(shape) ? elements_of(in, x, MAX_FOLDED) : NULL;
  return result;
}

static Tensor *plain_transpose(Importer *in, Tensor *x, const int *order) {
  Sizes shape = x->shape, listed = x->shape;
  int64_t strides[MAX_SOURCE_RANK] = {0};
  bool moves = false;
  for (int axis = 0; axis < shape.rank; axis++) {
    shape.at[axis] = x->shape.at[order[axis]];
    listed.at[axis] = constant(order[axis]);
    strides[axis] = stride_along(x, order[axis]);
    moves |= order[axis] != axis;
  }
  if (!moves)
    return x;
  Tensor *result = call_tensor(in, shape, "transpose", x, sizes_text(in->arena, listed));
  fold_strided(in, result, x, 0, strides);
  return result;
}

// The base's shape with an axis for each factor, and the transposition that puts those in the view's order.
static Sizes split_shape(const View *view, int *order) {
  Sizes shape = {.rank = view->count};
  for (int at = 0; at < view->count; at++) {
    order[at] = view->factors[at].place;
    shape.at[order[at]] = view->factors[at].size;
  }
  return shape;
}

static Tensor *remember_view(Importer *in, const Tensor *x, const View *view) {
  Tensor *result = retyped(in, x, x->type);
  result->view = arena_copy(in->arena, view, sizeof *view);
  return result;
}

static Tensor *spell_view(Importer *in, const View *view, Sizes shape) {
  View merged = *view;
  merge_neighbours(in->arena, &merged);
  if (merged.count <= 1 && same_sizes(view->base->shape, shape))
    return view->base;
  Tensor *x = view->base;
  int order[MAX_SOURCE_RANK] = {0};
  if (merged.count > 1)
    x = plain_transpose(in, plain_reshape(in, x, split_shape(view, order)), order);
  return remember_view(in, plain_reshape(in, x, shape), view);
}

Tensor *reshaped(Importer *in, Tensor *x, Sizes shape) {
  checked_sizes(in, shape);
  if (shape_count(default_shape(shape)) != element_count(x))
    refuse(in, "%s cannot be reshaped to %s", shape_text(in->arena, default_shape(x->shape)),
           shape_text(in->arena, default_shape(shape)));
  if (same_sizes(x->shape, shape))
    return x;
  if (x->fill)
    return filled_tensor(in, x->type, shape, *x->fill);
  View views[] = {view_of(x), own_view(x)};
  for (int at = 0; at < COUNT_OF(views) && element_count(x) > 0; at++)
    if (regroup(in->arena, &views[at], shape))
      return spell_view(in, &views[at], shape);
  return plain_reshape(in, x, shape);
}

Tensor *transposed(Importer *in, Tensor *x, const int *order) {
  View before = view_of(x), view = {.base = before.base};
  Sizes shape = x->shape;
  for (int axis = 0; axis < shape.rank; axis++) {
    shape.at[axis] = x->shape.at[order[axis]];
    for (int at = 0; at < before.count; at++)
      if (before.factors[at].axis == order[axis])
        view.factors[view.count++] = (Factor){before.factors[at].size, axis, before.factors[at].place};
  }
  if (x->fill)
    return filled_tensor(in, x->type, shape, *x->fill);
  return x->view ? spell_view(in, &view, shape) : remember_view(in, plain_transpose(in, x, order), &view);
}

Tensor *with_last_swapped(Importer *in, Tensor *x) {
  int order[MAX_SOURCE_RANK] = {0}, rank = x->shape.rank;
  for (int axis = 0; axis < rank; axis++)
    order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
  return transposed(in, x, order);
}

Tensor *unsqueezed(Importer *in, Tensor *x, int axis) {
  return reshaped(in, x, sizes_insert(in, x->shape, axis, constant(1)));
}

Tensor *squeezed(Importer *in, Tensor *x, Axes axes) {
  return reshaped(in, x, sizes_without(x->shape, axes));
}

Unviewed unview(Importer *in, Tensor *x, int axis, bool must_be_last) {
  Unviewed unviewed = {.inner = x, .axis = axis, .outer = x->shape, .outer_axis = axis};
  for (int at = 0; at < MAX_SOURCE_RANK; at++)
    unviewed.order[at] = at;
  View view = view_of(x), merged = view;
  merge_neighbours(in->arena, &merged);
  if (merged.count <= 1 || !regroup(in->arena, &view, x->shape))
    return unviewed;
  for (int at = 0; at < view.count; at++) {
    Factor factor = view.factors[at];
    if (factor.axis == axis && same_number(factor.size, x->shape.at[axis]) &&
        (!must_be_last || factor.place == view.count - 1)) {
      unviewed.inner = reshaped(in, view.base, split_shape(&view, unviewed.order));
      unviewed.axis = factor.place;
    }
  }
  return unviewed;
}

Tensor *view_again(Importer *in, const Unviewed *unviewed, Tensor *result) {
  bool moves = false;
  for (int axis = 0; axis < result->shape.rank; axis++)
    moves |= unviewed->order[axis] != axis;
  Sizes shape = sizes_with(unviewed->outer, unviewed->outer_axis, result->shape.at[unviewed->axis]);
  return reshaped(in, moves ? transposed(in, result, unviewed->order) : result, shape);
}
