// Reshapes and transposes. However many follow one another, they are written as the fewest that do the same.
#ifndef ONNX_VIEWS_H
#define ONNX_VIEWS_H

#include "onnx/tensor.h"

Tensor *reshaped(Importer *in, Tensor *x, Sizes shape);
Tensor *transposed(Importer *in, Tensor *x, const int *order);
Tensor *with_last_swapped(Importer *in, Tensor *x);
Tensor *unsqueezed(Importer *in, Tensor *x, int axis);
Tensor *squeezed(Importer *in, Tensor *x, Axes axes);

// How many times x runs through all the values of a symbolic size, in row-major order; or 0 where it lacks
// it.
double runs_through(Importer *in, Tensor *x, Number size);

#define TRANSPOSED(in, x, ...) transposed(in, x, (const int[MAX_SOURCE_RANK]){__VA_ARGS__})

// A tensor as it is before it is transposed. An operation along one axis that is done here, and then
// rearranged, leaves the transposition free to cancel with a later one.
typedef struct {
  Tensor *inner;
  int axis; // of `inner`
  int order[MAX_SOURCE_RANK];
  Sizes outer;
  int outer_axis;
} Unviewed;

Unviewed unview(Importer *in, Tensor *x, int axis, bool must_be_last);

// `result` is shaped like `inner`, but along the axis.
Tensor *view_again(Importer *in, const Unviewed *unviewed, Tensor *result);

// Computes a result's elements where the source's are known: [i, j, ...] is at offset + i * strides[0] + ...
void fold_strided(Importer *in, Tensor *result, Tensor *source, int64_t offset, const int64_t *strides);
int64_t stride_along(const Tensor *x, int axis);

#endif
