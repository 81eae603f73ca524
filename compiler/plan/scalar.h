// The inside of a kernel: expressions for one element, and for the indices that lead to it. Equal
// expressions are one object, so they are compared by address and computed once.
#ifndef PLAN_SCALAR_H
#define PLAN_SCALAR_H

#include "plan/buffer.h"

// A kernel visits positions by three variables. Lanes are neighbours in memory, and are handled together.
typedef enum {
  VARIABLE_KEPT, // which result of a reduction
  VARIABLE_LOOP, // which of its terms
  VARIABLE_LANE,
  VARIABLE_PART,
  VARIABLE_DATA // not an index: anything that is read from memory
} Variable;

#define VARIES_BY(variable) (1U << (variable))

typedef enum {
  // Indices, which know their range.
  SCALAR_VARIABLE, // number
  SCALAR_LINEAR,   // number + the sum of factors[i] * operands[i]
  SCALAR_DIGIT,    // operand / number % modulus, of an operand that is never negative; modulus 0 is none
  SCALAR_INDEX,    // an int that was computed, and is known to be in range
  // Values.
  SCALAR_WITHIN,   // whether 0 <= operand < number
  SCALAR_CONSTANT, // value
  SCALAR_FROM_INDEX,
  SCALAR_ARGUMENT, // the number that a buffer of REGION_NUMBER passes
  SCALAR_LOAD,     // (index, condition) of a buffer; nothing stray is read where the condition fails
  SCALAR_PACK,     // the same for all the lanes, which lie from that index on
  SCALAR_ELEMENT,  // the lane's element of a pack
  SCALAR_LOOKUP,   // (index, condition) in a table
  SCALAR_PRODUCT,  // the lane's element of the product whose epilogue the kernel is
  SCALAR_APPLY,    // op
  SCALAR_ROUNDED,  // to a netc_narrow
  SCALAR_REDUCTION // op, over the loop variable, and over the lanes where those run along it
} ScalarKind;

typedef struct Scalar {
  // These make it what it is.
  ScalarKind kind;
  Op op;
  Type type;
  int operand_count;
  int64_t number, modulus;
  double value;
  union {
    Buffer *buffer;
    const Node *table;
  };
  const struct Scalar **operands;
  const int64_t *factors;

  int id;          // after those of its operands
  unsigned varies; // VARIES_BY each variable that it depends on
  int pass;        // how many passes over the loop must be complete before it is known
  int64_t least, most;
} Scalar;

typedef LIST(const Scalar *) ScalarList;

typedef struct { // start with {.arena = arena}
  Arena *arena;
  Map known;
  int count;
} Scalars;

// Returns the one scalar that equals `wanted`, whose `varies` and `pass` follow from its operands.
const Scalar *scalar_share(Scalars *scalars, Scalar wanted);

const Scalar *scalar_constant(Scalars *scalars, Type type, double value);
const Scalar *scalar_apply(Scalars *scalars, Op op, Type type, int count, const Scalar **operands);
const Scalar *scalar_where(Scalars *scalars, const Scalar *condition, const Scalar *yes, const Scalar *no);

// The same as scalar_where, but where both sides end in the same costly work, it chooses before that work.
const Scalar *scalar_choose_early(Scalars *scalars, const Scalar *condition, const Scalar *yes,
                                  const Scalar *no);

const Scalar *scalar_and(Scalars *scalars, const Scalar *a, const Scalar *b);

// Whether `a` is `b`, or a conjunction that has it.
bool scalar_implies(const Scalar *a, const Scalar *b);

static inline bool scalar_is(const Scalar *scalar, double value) {
  return scalar->kind == SCALAR_CONSTANT && scalar->value == value;
}

static inline bool scalar_varies(const Scalar *scalar, Variable variable) {
  return scalar->varies & VARIES_BY(variable);
}

static inline bool scalar_is_index(const Scalar *scalar) {
  return scalar->kind <= SCALAR_INDEX;
}

#endif
