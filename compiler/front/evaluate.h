// Evaluates expressions.
#ifndef FRONT_EVALUATE_H
#define FRONT_EVALUATE_H

#include "front/tracer.h"

// Where the expression is a call with several results, `evaluate` gives the first.
Value evaluate_results(Tracer *tracer, const Syntax *expression);
Value evaluate(Tracer *tracer, const Syntax *expression);

// What a name means here. `for_call` skips the bindings that cannot be called.
Value look_up(Tracer *tracer, const Syntax *name, bool for_call);

#endif
