// Runs the statements of a block or a net.
#ifndef FRONT_STATEMENTS_H
#define FRONT_STATEMENTS_H

#include "front/tracer.h"

// Runs every statement, even after one has failed. Returns what the last gives: a block's results.
Value run_body(Tracer *tracer, Place *call, const Syntax *definition);

#endif
