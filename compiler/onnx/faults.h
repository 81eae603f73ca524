// Collects the reasons why a model cannot be imported, so that all of them are listed, each once.
#ifndef ONNX_FAULTS_H
#define ONNX_FAULTS_H

#include "onnx/operators.h"

typedef struct { // start with {.arena = arena}
  Arena *arena;
  LIST(struct Fault *) list;
  Map by_message;
} Faults;

// `node` is NULL for a fault of the model as a whole.
void add_fault(Faults *faults, const Onnx__NodeProto *node, const char *format, ...) PRINTF_LIKE(3, 4);
void report_faults(const Faults *faults, Diagnostics *diagnostics, const char *path);

// Returns NULL after adding faults, where the node's operator or any of its attributes is not supported.
const Operator *find_operator(Faults *faults, const Onnx__NodeProto *node);

#endif
