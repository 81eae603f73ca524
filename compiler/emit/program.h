// A routine as host code: one launch or call after another.
#ifndef EMIT_PROGRAM_H
#define EMIT_PROGRAM_H

#include "emit/functions.h"

// Writes `void name(netc_run *run)`. Where `steps_name` is given, the steps are timed, and listed in a table
// of netc_step of that name.
void write_routine(Writer *out, Functions *functions, const Routine *routine, const char *name,
                   const char *steps_name);

#endif
