// Elementwise operations, which are computed at import where their operands are few and known.
#ifndef ONNX_ARITHMETIC_H
#define ONNX_ARITHMETIC_H

#include "onnx/tensor.h"

// `spelling` is a binary operator of the language, or "minimum", "maximum" or "pow".
Tensor *combined(Importer *in, Tensor *a, const char *spelling, Tensor *b);
Number computed(Importer *in, Number a, const char *spelling, Number b);
Tensor *scaled(Importer *in, Tensor *x, double factor);

// function(a, b), or function(a, b, c), on operands that are broadcast. The result has the type of b.
Tensor *broadcast_call(Importer *in, const char *function, Tensor *a, Tensor *b, Tensor *c);
Tensor *chosen(Importer *in, Tensor *condition, Tensor *yes, Tensor *no);

// function(x), which on a known number is `compute`. That may be NULL.
Tensor *mapped(Importer *in, Tensor *x, DataType type, const char *function, double (*compute)(double));

// A reduction by a function that takes `axis` and `keepdims`.
Tensor *reduced(Importer *in, Tensor *x, const char *function, Axes axes, bool keeps_axes);

// The elements of a small constant, or NULL.
const Number *foldable(Importer *in, Tensor *x);

// Ints are computed in 32 bits, so a narrower result is wrapped as its own type would be, or refused.
Tensor *wrapped_to_type(Importer *in, Tensor *x);

#endif
