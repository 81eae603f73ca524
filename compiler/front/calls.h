// Calls of blocks and built-ins: matching the arguments, and running the callee.
#ifndef FRONT_CALLS_H
#define FRONT_CALLS_H

#include "front/tracer.h"

// `piped` is the value that a pipe gives as the first argument, or NULL.
Value call_function(Tracer *tracer, const Syntax *call, const Function *function, const Value *piped);

#endif
