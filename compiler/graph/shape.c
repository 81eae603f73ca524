#include "graph/shape.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "support/writer.h"

int64_t shape_count_of(Shape shape, Axes axes) {
  int64_t count = 1;
  for (int axis = 0; axis < shape.rank; axis++)
    if (axes & AXIS(axis))
      count *= shape.dims[axis];
  return count;
}

int64_t shape_count(Shape shape) {
  return shape_count_of(shape, ALL_AXES(shape.rank));
}

bool shape_equal(Shape a, Shape b) {
  return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0;
}

Shape shape_with(Shape shape, int axis, int64_t size) {
  shape.dims[axis] = size;
  return shape;
}

Shape shape_insert(Shape shape, int axis, int64_t size) {
  assert(shape.rank < MAX_RANK);
  for (int moved = shape.rank++; moved > axis; moved--)
    shape.dims[moved] = shape.dims[moved - 1];
  return shape_with(shape, axis, size);
}

Shape shape_without(Shape shape, Axes axes) {
  Shape result = {0};
  for (int axis = 0; axis < shape.rank; axis++)
    if (!(axes & AXIS(axis)))
      result.dims[result.rank++] = shape.dims[axis];
  return result;
}

Shape shape_reduced(Shape shape, Axes axes) {
  for (int axis = 0; axis < shape.rank; axis++)
    if (axes & AXIS(axis))
      shape.dims[axis] = 1;
  return shape;
}

bool shape_broadcast(Shape a, Shape b, Shape *result) {
  Shape longer = a.rank > b.rank ? a : b, shorter = a.rank > b.rank ? b : a;
  for (int axis = 0; axis < shorter.rank; axis++) {
    int64_t *size = &longer.dims[axis + longer.rank - shorter.rank];
    if (*size == 1)
      *size = shorter.dims[axis];
    else if (shorter.dims[axis] != 1 && shorter.dims[axis] != *size)
      return false;
  }
  *result = longer;
  return true;
}

const char *shape_text(Arena *arena, Shape shape) {
  Writer text = {.arena = arena};
  for (int axis = 0; axis < shape.rank; axis++)
    write_text(&text, "%s%" PRId64, axis ? ", " : "", shape.dims[axis]);
  return arena_printf(arena, "[%s]", written(&text));
}

static void skip_unit_axes(Shape shape, AxisRun *run) {
  for (run->first = run->end; run->first < shape.rank && shape.dims[run->first] == 1;)
    run->first++;
  run->end = run->first + 1;
}

bool next_matching_runs(Shape a, AxisRun *in_a, Shape b, AxisRun *in_b) {
  skip_unit_axes(a, in_a);
  skip_unit_axes(b, in_b);
  if (in_a->first >= a.rank)
    return false;
  for (int64_t of_a = a.dims[in_a->first], of_b = b.dims[in_b->first]; of_a != of_b;)
    if (of_a < of_b)
      of_a *= a.dims[in_a->end++];
    else
      of_b *= b.dims[in_b->end++];
  return true;
}
