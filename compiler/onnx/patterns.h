// Recognises operations that exporters spell out in several nodes.
#ifndef ONNX_PATTERNS_H
#define ONNX_PATTERNS_H

#include "onnx/tensor.h"

// Returns the one operation that gives the same as y, whose `op` and `from` are set, or else y itself.
Tensor *recognized(Importer *in, Tensor *y);

#endif
