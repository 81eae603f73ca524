// Subscripts of lists and tensors.
#ifndef FRONT_INDEXING_H
#define FRONT_INDEXING_H

#include "front/tracer.h"

Value apply_index(Tracer *tracer, const Syntax *index, Value base);

#endif
