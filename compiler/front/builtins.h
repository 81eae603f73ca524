// The operations and layers that the language comes with. Each builtin_*.c file has a table of them.
#ifndef FRONT_BUILTINS_H
#define FRONT_BUILTINS_H

#include "front/arguments.h"

typedef struct Builtin {
  const char *signature; // as a block's is written; the defaults are literals
  Value (*run)(const Call *call);
  bool takes_sizes; // whether its arguments may follow the batch: see front/batch.h
  bool is_layer;

  // For a `run` that serves several built-ins.
  Op op;
  int variant;
  double (*on_number)(double);
} Builtin;

// Each ends with an entry that has no signature.
extern const Builtin elementwise_builtins[], reduction_builtins[], shape_builtins[], resampling_builtins[],
    source_builtins[], product_builtins[], convolution_builtins[], norm_builtins[], sequence_builtins[],
    training_builtins[], optimizer_builtins[];

extern const Builtin *const builtin_tables[]; // all but the optimizers', ended by NULL

void define_builtins(Tracer *tracer);

// The optimizer that an `optimizer` statement's call names. Calling it fills in the trace's optimizer.
const Function *find_optimizer(Tracer *tracer, const Syntax *call);

#endif
