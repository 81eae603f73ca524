// `netc emit`: a folder that builds a net's library on a machine that has never seen netc.
#ifndef LIBRARY_LIBRARY_H
#define LIBRARY_LIBRARY_H

#include "driver/bake.h"

// Returns false after reporting an error.
bool emit_library(Diagnostics *diagnostics, const Plan *plan, Baking baking, const char *folder);

#endif
