// Cutting tensors up, joining them and stretching them. Known elements stay known.
#ifndef ONNX_PIECES_H
#define ONNX_PIECES_H

#include "onnx/tensor.h"

// The bounds are Python's, and the step is positive.
Tensor *sliced(Importer *in, Tensor *x, int axis, Number start, Number end, int64_t step);
Tensor *part_of(Importer *in, Tensor *x, int axis, int64_t start, int64_t count);
Tensor *indexed(Importer *in, Tensor *x, int axis, int64_t index); // it drops the axis
Tensor *flipped(Importer *in, Tensor *x, int axis);
Tensor *taken(Importer *in, Tensor *x, Tensor *index, int axis);

// Indices into an axis of this size, with those that count from the end made positive.
Tensor *counted_from_start(Importer *in, Tensor *index, Number size);

Tensor *joined(Importer *in, Tensor *const *parts, int count, int axis);
Tensor *expanded(Importer *in, Tensor *x, Sizes shape);
Sizes broadcast_sizes(Importer *in, Sizes a, Sizes b);

// `before` and `after` have a width, which may be negative, for each axis. `arguments` are the rest of pad's.
Tensor *padded(Importer *in, Tensor *x, const Number *before, const Number *after, const char *arguments);

#endif
