// Spells a kernel's scalars, in the same way for C and CUDA, and keeps track of which have names in scope.
#ifndef EMIT_EXPRESSIONS_H
#define EMIT_EXPRESSIONS_H

#include "emit/names.h"
#include "plan/kernel.h"
#include "support/writer.h"

typedef struct {
  Arena *arena;
  Writer *out;
  const Target *target;
  const Kernel *kernel;
  Names *names;         // for the parameters; where NULL they are numbered, so that equal kernels read alike
  const char **spelled; // by Scalar.id: the name that it has in this scope
  bool *is_inline;      // by Scalar.id: whether it never gets one
  int temporaries;
} Printer;

// What one pass over the loop computes, or with `in_loop` false, what follows the last.
typedef struct {
  ScalarList reductions;
  LIST(Store) stores;
  ScalarList roots; // all that these need
} Pass;

Printer start_printer(Writer *out, const Target *target, const Kernel *kernel, Names *names);
Pass loop_pass(const Printer *printer, int pass);
Pass final_pass(const Printer *printer);

// The kernel's buffers, in the order of its parameters.
BufferList kernel_parameters(Arena *arena, const Kernel *kernel);
const char *parameter_type(Arena *arena, const Kernel *kernel, const Buffer *buffer); // "const netc_real *"
const char *parameter_name(const Printer *printer, const Buffer *buffer);
const char *parameter_list(const Printer *printer);

// Indices are unsigned, so that one comparison checks both ends of a range.
const char *index_type(const Printer *printer);
bool uses_variable(const Printer *printer, Variable variable);

// Whether it is a choice that the CPU spells with `one`: see runtime/cpu/loops.h.
bool picks_for_all_lanes(const Scalar *scalar);

const char *spell(const Printer *printer, const Scalar *scalar);
const char *spell_address(const Printer *printer, const Buffer *buffer, const Scalar *index);
const char *spell_lane(const Printer *printer); // "lane", or "0" where there is one
const char *new_temporary(Printer *printer, const char *stem);

// Defines what the roots need, has no name yet, and depends on none of the `excluded` variables.
void define_scalars(Printer *printer, ScalarList roots, unsigned excluded);
void define_tables(Printer *printer);

// What is defined after open_scope is forgotten by close_scope.
const char **open_scope(const Printer *printer);
void close_scope(Printer *printer, const char **scope);

// A reduction's value before its first term, and the statement that takes in another.
const char *reduction_start(const Printer *printer, const Scalar *reduction);
const char *reduction_step(const Printer *printer, const Scalar *reduction, const char *total,
                           const char *term);

#endif
