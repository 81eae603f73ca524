// The functions and descriptors that programs use. Each is written once, however many steps share it.
#ifndef EMIT_FUNCTIONS_H
#define EMIT_FUNCTIONS_H

#include "emit/names.h"
#include "emit/sources.h"
#include "support/writer.h"

typedef struct {
  const char *header; // under runtime/
  Writer text;
  size_t cost; // of its templates, in bytes of ordinary code
} FunctionFile;

typedef struct { // start with start_functions
  Arena *arena;
  const Target *target;
  Names names;
  Map by_text;
  LIST(FunctionFile *) files;
  LIST(const char *) headers; // those that the declarations need
  Writer declarations, descriptors;
} Functions;

Functions start_functions(Arena *arena, const Target *target, const char *prefix);

// These return a name. `names` are those of the step's routine, which the parameters take.
const char *kernel_function(Functions *functions, const Step *step, Names *names);
const char *epilogue_function(Functions *functions, const Step *step, Names *names);
const char *bundle_function(Functions *functions, const Step *step, Names *names);
const char *template_function(Functions *functions, const Step *step, Names *names);
const char *call_descriptor(Functions *functions, const Step *step);

// For a call that nvcc must compile: a function that takes the operands and results one by one.
const char *call_wrapper(Functions *functions, const Step *step);

// Has the declarations include a header under runtime/.
void need_header(Functions *functions, const char *header);

bool call_is_wrapped(const Call *call);

#endif
