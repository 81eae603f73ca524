// Static shapes, and sets of axes.
#ifndef GRAPH_SHAPE_H
#define GRAPH_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

#include "support/arena.h"

// A program's tensors have at most MAX_SOURCE_RANK axes; operations such as pooling use more inside.
enum { MAX_SOURCE_RANK = 8, MAX_RANK = 10, MAX_SPATIAL = 3 };

typedef struct {
  int rank;
  int64_t dims[MAX_RANK]; // zero past the rank
} Shape;

#define SHAPE(...) ((Shape){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SCALAR_SHAPE ((Shape){0})

typedef uint32_t Axes; // bit i stands for axis i
#define AXIS(axis) ((Axes)1 << (axis))
#define ALL_AXES(rank) (AXIS(rank) - 1)

int64_t shape_count(Shape shape);
int64_t shape_count_of(Shape shape, Axes axes);
bool shape_equal(Shape a, Shape b);
Shape shape_with(Shape shape, int axis, int64_t size);
Shape shape_insert(Shape shape, int axis, int64_t size);
Shape shape_without(Shape shape, Axes axes);
Shape shape_reduced(Shape shape, Axes axes); // those axes become 1

// NumPy's rule. Returns false where the shapes do not fit together.
bool shape_broadcast(Shape a, Shape b, Shape *result);

// The shortest runs of axes, from `first` up to `end`, that hold the same elements in two shapes.
typedef struct {
  int first, end;
} AxisRun;

// Moves both runs, which start out zeroed, on to the next such pair. Returns false where there is none.
bool next_matching_runs(Shape a, AxisRun *in_a, Shape b, AxisRun *in_b);

const char *shape_text(Arena *arena, Shape shape); // "[2, 3]"

static inline int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

static inline int64_t min64(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
  return a > b ? a : b;
}

// Whether `count` cells, `step` apart from `start` on, lie on an axis of this size.
static inline bool run_fits(int64_t start, int64_t step, int64_t count, int64_t size) {
  int64_t last = start + (count - 1) * step;
  return count > 0 && step != 0 && min64(start, last) >= 0 && max64(start, last) < size;
}

// A slice's bound, which may count from the end, as a place from 0 to `size`.
static inline int64_t clipped(int64_t bound, int64_t size) {
  return bound < 0 ? max64(bound + size, 0) : min64(bound, size);
}

#endif
