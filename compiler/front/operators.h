// The language's operators, on numbers, strings, lists and tensors.
#ifndef FRONT_OPERATORS_H
#define FRONT_OPERATORS_H

#include "front/tracer.h"

Value apply_unary(Tracer *tracer, const Syntax *sign, Value x);
Value apply_binary(Tracer *tracer, const Syntax *sign, Value a, Value b);

// Compile-time arithmetic on ints, which fails where 64 bits overflow. `op` is OP_ADD, OP_SUB or OP_MUL.
int64_t exact_arithmetic(Tracer *tracer, Span span, Op op, int64_t a, int64_t b);

#endif
