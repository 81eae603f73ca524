// The front end: reads a .net file and evaluates it into traces.
#ifndef FRONT_FRONT_H
#define FRONT_FRONT_H

#include "graph/trace.h"
#include "support/diagnostics.h"

typedef struct {
  const char *path;
  const char *text;           // where not NULL, it stands in for the file's contents
  LIST(const char *) defines; // each "name=value", as given to -D
  bool with_training;
  int64_t batch; // where not 0, it replaces the constant `batch`, whatever the file and -D say
  // See front/batch.h. A result that fails in a twin is no error: it has no value, and the span of the cause.
  bool is_twin;
} FrontOptions;

// Returns false after reporting at least one error.
bool trace_file(Arena *arena, Diagnostics *diagnostics, const FrontOptions *options, Traces *traces);

#endif
