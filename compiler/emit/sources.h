// Plan to text: the generated sources of a net.
#ifndef EMIT_SOURCES_H
#define EMIT_SOURCES_H

#include "plan/plan.h"

typedef struct {
  const char *name; // "kernels_1.cu"
  const char *text;
} SourceFile;

typedef LIST(SourceFile) SourceList;

// Returns the kernels, the programs that launch them, and the tables of runtime/core/net.h. They include the
// runtime as "runtime/...", and like it start every external name with "netc_", which the caller replaces
// with `prefix`. Files that end in .c or .cu are compiled separately.
SourceList emit_programs(const Plan *plan, const char *prefix);

#endif
