// Keeps `batch` a mere size in a twin trace (see programs/rows.h). In any other trace these do nothing.
//
// In a twin, every number and every axis is either the same at all batch sizes, or a whole multiple of the
// batch. An operation that could give anything else fails, and so does whatever uses its result. What is left
// therefore runs alike for any number of rows. Numbers say which kind they are; an axis shows it by its size,
// since the twin's batch is a prime that divides no other.
#ifndef FRONT_BATCH_H
#define FRONT_BATCH_H

#include "front/tracer.h"

bool size_follows_batch(const Tracer *tracer, int64_t size);

// Fails unless the condition holds, which it always does outside a twin.
void require_of_batch(Tracer *tracer, Span span, bool condition);

// Fails if the value, or any item of it, follows the batch.
void require_fixed(Tracer *tracer, Span span, Value value);

// Fails if the size of one of these axes does.
void require_fixed_axes(Tracer *tracer, Span span, const Node *x, Axes axes);

// Whether `a op b` follows the batch, for two numbers. Fails where it is neither that nor fixed.
bool result_follows_batch(Tracer *tracer, Span span, Op op, Value a, Value b);

#endif
