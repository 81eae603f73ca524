#include "plan/scalar.h"

#include <string.h>

enum { FIXED_WORDS = 5, FEW_OPERANDS = 30, COSTLY = 8 };

const Scalar *scalar_share(Scalars *scalars, Scalar wanted) {
  size_t count = (size_t)wanted.operand_count, length = FIXED_WORDS;
  int64_t small[FIXED_WORDS + 2 * FEW_OPERANDS];
  int64_t *key = count <= FEW_OPERANDS ? small : NEW_ARRAY(scalars->arena, int64_t, FIXED_WORDS + 2 * count);
  key[0] = wanted.kind << 16 | wanted.type << 8 | wanted.op;
  key[1] = wanted.number;
  key[2] = wanted.modulus;
  memcpy(&key[3], &wanted.value, sizeof wanted.value);
  key[4] = (int64_t)(intptr_t)wanted.buffer;
  for (size_t at = 0; at < count; at++) {
    key[length++] = wanted.operands[at]->id;
    if (wanted.factors)
      key[length++] = wanted.factors[at];
  }
  void **slot = map_slot(scalars->arena, &scalars->known, key, length * sizeof *key);
  if (*slot)
    return *slot;

  for (size_t at = 0; at < count && wanted.kind != SCALAR_REDUCTION; at++) {
    wanted.varies |= wanted.operands[at]->varies;
    wanted.pass = wanted.operands[at]->pass > wanted.pass ? wanted.operands[at]->pass : wanted.pass;
  }
  wanted.id = scalars->count++;
  wanted.operands = arena_copy(scalars->arena, wanted.operands, count * sizeof(Scalar *));
  if (wanted.factors)
    wanted.factors = arena_copy(scalars->arena, wanted.factors, count * sizeof(int64_t));
  return *slot = arena_copy(scalars->arena, &wanted, sizeof wanted);
}

const Scalar *scalar_constant(Scalars *scalars, Type type, double value) {
  return scalar_share(scalars, (Scalar){.kind = SCALAR_CONSTANT, .type = type, .value = value});
}

const Scalar *scalar_apply(Scalars *scalars, Op op, Type type, int count, const Scalar **operands) {
  return scalar_share(
      scalars,
      (Scalar){.kind = SCALAR_APPLY, .op = op, .type = type, .operand_count = count, .operands = operands});
}

const Scalar *scalar_where(Scalars *scalars, const Scalar *condition, const Scalar *yes, const Scalar *no) {
  if (condition->kind == SCALAR_CONSTANT || yes == no)
    return scalar_is(condition, 0) ? no : yes;
  return scalar_apply(scalars, OP_WHERE, yes->type, 3, (const Scalar *[]){condition, yes, no});
}

const Scalar *scalar_choose_early(Scalars *scalars, const Scalar *condition, const Scalar *yes,
                                  const Scalar *no) {
  if (yes->kind != SCALAR_APPLY || no->kind != SCALAR_APPLY || yes->op != no->op ||
      op_table[yes->op].cost < COSTLY)
    return scalar_where(scalars, condition, yes, no);
  const Scalar *operands[3];
  for (int at = 0; at < yes->operand_count; at++)
    operands[at] = scalar_where(scalars, condition, yes->operands[at], no->operands[at]);
  return scalar_apply(scalars, yes->op, yes->type, yes->operand_count, operands);
}

const Scalar *scalar_and(Scalars *scalars, const Scalar *a, const Scalar *b) {
  if (scalar_is(a, 1) || scalar_is(b, 0) || a == b)
    return b;
  if (scalar_is(b, 1) || scalar_is(a, 0))
    return a;
  return scalar_apply(scalars, OP_AND, TYPE_BOOL, 2, (const Scalar *[]){a, b});
}

bool scalar_implies(const Scalar *a, const Scalar *b) {
  if (a == b || a->kind != SCALAR_APPLY || a->op != OP_AND)
    return a == b;
  return scalar_implies(a->operands[0], b) || scalar_implies(a->operands[1], b);
}
