// Index arithmetic, simplified as it is built. Splitting a position into coordinates and joining them with
// the same strides gives the position back, which is how views of views cost nothing.
#ifndef PLAN_INDEX_H
#define PLAN_INDEX_H

#include "plan/scalar.h"

const Scalar *index_number(Scalars *scalars, int64_t number);
const Scalar *index_variable(Scalars *scalars, Variable variable, int64_t size);

// An int that lies from 0 to size - 1 wherever it is used.
const Scalar *index_from_value(Scalars *scalars, const Scalar *value, int64_t size);

// number + the sum of factors[i] * terms[i]
const Scalar *index_sum(Scalars *scalars, int64_t number, int count, const Scalar *const *terms,
                        const int64_t *factors);
const Scalar *index_affine(Scalars *scalars, const Scalar *x, int64_t factor, int64_t number);
const Scalar *index_combine(Scalars *scalars, const Scalar *x, int64_t factor, const Scalar *y);

// These round down. The divisor is positive.
const Scalar *index_quotient(Scalars *scalars, const Scalar *x, int64_t divisor);
const Scalar *index_remainder(Scalars *scalars, const Scalar *x, int64_t divisor);

// Splits the innermost coordinate off a position, and returns it.
const Scalar *index_take_coordinate(Scalars *scalars, const Scalar **position, int64_t size);

// Whether 0 <= x < size.
const Scalar *index_within(Scalars *scalars, const Scalar *x, int64_t size);

// Where x is a start plus the lane, returns the start; otherwise NULL.
const Scalar *index_without_lane(Scalars *scalars, const Scalar *x);

// The same index as a base that is never negative plus a number, where it has that form. An instruction adds
// the number to an address for nothing, and neighbours share the base. The result takes no more arithmetic.
const Scalar *index_displaced(Scalars *scalars, const Scalar *x);

static inline bool index_is_displaced(const Scalar *x) {
  return x->kind == SCALAR_LINEAR && x->operand_count == 1 && x->operands[0]->kind == SCALAR_LINEAR;
}

bool index_is_multiple(const Scalar *x, int64_t divisor);

int64_t greatest_common_divisor(int64_t a, int64_t b);

#endif
