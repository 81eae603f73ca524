#include "plan/index.h"

#include <stdlib.h>

typedef struct {
  const Scalar *atom; // an index that is not itself a sum
  int64_t factor;
} Term;

typedef struct {
  LIST(Term) terms; // by the atoms' ids
  int64_t number;
} Sum;

int64_t greatest_common_divisor(int64_t a, int64_t b) {
  return b ? greatest_common_divisor(b, a % b) : llabs(a);
}

static int64_t floor_div(int64_t a, int64_t b) {
  return a / b - (a % b < 0);
}

static void add_atom(Scalars *scalars, Sum *sum, const Scalar *atom, int64_t factor) {
  int at = 0;
  while (at < sum->terms.count && sum->terms.items[at].atom->id < atom->id)
    at++;
  if (at == sum->terms.count || sum->terms.items[at].atom != atom) {
    PUSH(scalars->arena, sum->terms, (Term){0});
    for (int later = sum->terms.count - 1; later > at; later--)
      sum->terms.items[later] = sum->terms.items[later - 1];
    sum->terms.items[at] = (Term){atom, 0};
  }
  sum->terms.items[at].factor += factor;
}

static void add_index(Scalars *scalars, Sum *sum, const Scalar *x, int64_t factor) {
  if (x->kind != SCALAR_LINEAR) {
    add_atom(scalars, sum, x, factor);
    return;
  }
  sum->number += x->number * factor;
  for (int at = 0; at < x->operand_count; at++)
    add_atom(scalars, sum, x->operands[at], x->factors[at] * factor);
}

static const Scalar *digit(Scalars *scalars, const Scalar *x, int64_t divisor, int64_t modulus) {
  modulus = x->most / divisor < modulus ? 0 : modulus;
  if (divisor == 1 && !modulus)
    return x;
  if (modulus == 1 || x->most < divisor)
    return index_number(scalars, 0);
  return scalar_share(scalars, (Scalar){.kind = SCALAR_DIGIT,
                                        .type = TYPE_INT,
                                        .number = divisor,
                                        .modulus = modulus,
                                        .operand_count = 1,
                                        .operands = &x,
                                        .most = modulus ? modulus - 1 : x->most / divisor});
}

// x / d % m + m * (x / (d * m) % n) = x / d % (m * n)
static bool join_digits(Scalars *scalars, Sum *sum) {
  EACH (low, sum->terms) {
    const Scalar *a = low.atom;
    if (!low.factor || a->kind != SCALAR_DIGIT || !a->modulus)
      continue;
    EACH (high, sum->terms) {
      const Scalar *b = high.atom;
      if (b->kind != SCALAR_DIGIT || b->operands[0] != a->operands[0] ||
          b->number != a->number * a->modulus || high.factor != low.factor * a->modulus)
        continue;
      sum->terms.items[low_at].factor = sum->terms.items[high_at].factor = 0;
      add_index(scalars, sum, digit(scalars, a->operands[0], a->number, a->modulus * b->modulus), low.factor);
      return true;
    }
  }
  return false;
}

static const Scalar *finish_sum(Scalars *scalars, Sum *sum) {
  while (join_digits(scalars, sum))
    continue;
  const Scalar **atoms = NEW_ARRAY(scalars->arena, const Scalar *, sum->terms.count);
  int64_t *factors = NEW_ARRAY(scalars->arena, int64_t, sum->terms.count);
  Scalar linear = {.kind = SCALAR_LINEAR, .type = TYPE_INT, .operands = atoms, .factors = factors};
  linear.number = linear.least = linear.most = sum->number;
  EACH (term, sum->terms)
    if (term.factor) {
      atoms[linear.operand_count] = term.atom;
      factors[linear.operand_count++] = term.factor;
      *(term.factor > 0 ? &linear.most : &linear.least) += term.factor * term.atom->most;
    }
  if (linear.operand_count == 1 && factors[0] == 1 && !linear.number)
    return atoms[0];
  return scalar_share(scalars, linear);
}

const Scalar *index_number(Scalars *scalars, int64_t number) {
  return scalar_share(
      scalars,
      (Scalar){.kind = SCALAR_LINEAR, .type = TYPE_INT, .number = number, .least = number, .most = number});
}

const Scalar *index_variable(Scalars *scalars, Variable variable, int64_t size) {
  if (size == 1)
    return index_number(scalars, 0);
  return scalar_share(scalars, (Scalar){.kind = SCALAR_VARIABLE,
                                        .type = TYPE_INT,
                                        .number = variable,
                                        .varies = VARIES_BY(variable),
                                        .most = size - 1});
}

const Scalar *index_from_value(Scalars *scalars, const Scalar *value, int64_t size) {
  if (size == 1)
    return index_number(scalars, 0);
  return scalar_share(
      scalars, (Scalar){.kind = SCALAR_INDEX,
                        .type = TYPE_INT,
                        .number = size,
                        .operand_count = 1,
                        .operands = &value,
                        .varies = VARIES_BY(VARIABLE_DATA), // its range is not to be trusted beneath a guard
                        .most = size - 1});
}

const Scalar *index_sum(Scalars *scalars, int64_t number, int count, const Scalar *const *terms,
                        const int64_t *factors) {
  Sum sum = {.number = number};
  for (int at = 0; at < count; at++)
    if (factors[at])
      add_index(scalars, &sum, terms[at], factors[at]);
  return finish_sum(scalars, &sum);
}

const Scalar *index_affine(Scalars *scalars, const Scalar *x, int64_t factor, int64_t number) {
  return factor == 1 && !number ? x : index_sum(scalars, number, 1, &x, &factor);
}

const Scalar *index_combine(Scalars *scalars, const Scalar *x, int64_t factor, const Scalar *y) {
  return index_sum(scalars, 0, 2, (const Scalar *[]){x, y}, (int64_t[]){factor, 1});
}

// x = divisor * whole + rest, where the least that `rest` can be is from 0 to divisor - 1.
typedef struct {
  const Scalar *whole, *rest;
} Division;

static Division divide_terms(Scalars *scalars, const Scalar *x, int64_t divisor) {
  Sum all = {0}, whole = {0}, rest = {0};
  add_index(scalars, &all, x, 1);
  int64_t least = all.number;
  EACH (term, all.terms)
    if (term.factor % divisor == 0) {
      add_atom(scalars, &whole, term.atom, term.factor / divisor);
    } else {
      add_atom(scalars, &rest, term.atom, term.factor);
      least += min64(term.factor * term.atom->most, 0);
    }
  whole.number = floor_div(least, divisor);
  rest.number = all.number - whole.number * divisor;
  return (Division){finish_sum(scalars, &whole), finish_sum(scalars, &rest)};
}

// Finds the largest unit that divides `divisor` and for which x = unit * whole + rest with rest < unit, or 1.
static int64_t find_unit(Scalars *scalars, const Scalar *x, int64_t divisor, Division *division) {
  int64_t best = 1;
  for (int at = 0; x->kind == SCALAR_LINEAR && at < x->operand_count; at++) {
    int64_t unit = greatest_common_divisor(divisor, x->factors[at]);
    if (unit <= best)
      continue;
    Division candidate = divide_terms(scalars, x, unit);
    if (candidate.rest->most < unit) {
      best = unit;
      *division = candidate;
    }
  }
  return best;
}

const Scalar *index_quotient(Scalars *scalars, const Scalar *x, int64_t divisor) {
  if (divisor == 1)
    return x;
  Division division = divide_terms(scalars, x, divisor), coarse;
  const Scalar *rest = division.rest, *quotient;
  if (rest->most < divisor)
    return division.whole;
  int64_t unit = find_unit(scalars, rest, divisor, &coarse);
  if (unit > 1)
    quotient = index_quotient(scalars, coarse.whole, divisor / unit);
  else if (rest->kind == SCALAR_DIGIT && rest->modulus % divisor == 0)
    quotient = digit(scalars, rest->operands[0], rest->number * divisor, rest->modulus / divisor);
  else
    quotient = digit(scalars, rest, divisor, 0);
  return index_combine(scalars, division.whole, 1, quotient);
}

const Scalar *index_remainder(Scalars *scalars, const Scalar *x, int64_t divisor) {
  const Scalar *rest = divide_terms(scalars, x, divisor).rest;
  if (rest->most < divisor)
    return rest;
  Division coarse;
  int64_t unit = find_unit(scalars, rest, divisor, &coarse);
  if (unit > 1)
    return index_combine(scalars, index_remainder(scalars, coarse.whole, divisor / unit), unit, coarse.rest);
  if (rest->kind == SCALAR_DIGIT && rest->modulus % divisor == 0)
    return digit(scalars, rest->operands[0], rest->number, divisor);
  return digit(scalars, rest, 1, divisor);
}

const Scalar *index_take_coordinate(Scalars *scalars, const Scalar **position, int64_t size) {
  const Scalar *coordinate = index_remainder(scalars, *position, size);
  *position = index_quotient(scalars, *position, size);
  return coordinate;
}

const Scalar *index_within(Scalars *scalars, const Scalar *x, int64_t size) {
  if (x->most < 0 || x->least >= size || (x->least >= 0 && x->most < size))
    return scalar_constant(scalars, TYPE_BOOL, x->most >= 0 && x->least < size);
  Division coarse;
  int64_t unit = find_unit(scalars, x, size, &coarse);
  if (unit > 1)
    return index_within(scalars, coarse.whole, size / unit);
  return scalar_share(
      scalars,
      (Scalar){.kind = SCALAR_WITHIN, .type = TYPE_BOOL, .number = size, .operand_count = 1, .operands = &x});
}

const Scalar *index_without_lane(Scalars *scalars, const Scalar *x) {
  Sum sum = {0};
  add_index(scalars, &sum, x, 1);
  int lanes_met = 0;
  EACH (term, sum.terms)
    if (scalar_varies(term.atom, VARIABLE_LANE)) {
      if (term.atom->kind != SCALAR_VARIABLE || term.factor != 1)
        return NULL;
      sum.terms.items[term_at].factor = 0;
      lanes_met++;
    }
  return lanes_met ? finish_sum(scalars, &sum) : NULL;
}

const Scalar *index_displaced(Scalars *scalars, const Scalar *x) {
  if (x->kind != SCALAR_LINEAR || !x->number || x->least != x->number)
    return x;
  const Scalar *base = index_affine(scalars, x, 1, -x->number);
  Scalar displaced = *x;
  displaced.operand_count = 1;
  displaced.operands = &base;
  displaced.factors = (int64_t[]){1};
  return base->kind == SCALAR_LINEAR && base->operand_count > 0 ? scalar_share(scalars, displaced) : x;
}

bool index_is_multiple(const Scalar *x, int64_t divisor) {
  if (x->kind != SCALAR_LINEAR)
    return divisor == 1;
  for (int at = 0; at < x->operand_count; at++)
    if (x->factors[at] % divisor)
      return false;
  return x->number % divisor == 0;
}
