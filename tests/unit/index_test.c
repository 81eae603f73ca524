// Simplified index arithmetic must give the same numbers as the arithmetic that it was asked for.
#include "harness.h"
#include "plan/index.h"

enum { KEPT = 6, LOOP = 35, LANES = 4, POINTS = KEPT * LOOP * LANES };

// An index, and what it should be at each point.
typedef struct {
  const Scalar *index;
  int64_t expected[POINTS];
} Known;

static int64_t variable_at(int64_t variable, int point) {
  return variable == VARIABLE_LANE   ? point % LANES
         : variable == VARIABLE_LOOP ? point / LANES % LOOP
                                     : point / LANES / LOOP;
}

static int64_t value_at(const Scalar *scalar, int point) {
  int64_t value = scalar->number;
  switch (scalar->kind) {
  case SCALAR_VARIABLE: return variable_at(scalar->number, point);
  case SCALAR_CONSTANT: return (int64_t)scalar->value;
  case SCALAR_WITHIN: return (uint64_t)value_at(scalar->operands[0], point) < (uint64_t)scalar->number;
  case SCALAR_DIGIT: // as generated code does it, in unsigned numbers
    value = (int64_t)((uint64_t)value_at(scalar->operands[0], point) / (uint64_t)scalar->number);
    return scalar->modulus ? value % scalar->modulus : value;
  default:
    for (int at = 0; at < scalar->operand_count; at++)
      value += scalar->factors[at] * value_at(scalar->operands[at], point);
    return value;
  }
}

static int64_t draw(uint64_t *state, int64_t count) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)(*state >> 33) % count;
}

static Known derive(Scalars *scalars, uint64_t *state, const Known *a, const Known *b) {
  static const int64_t numbers[] = {1, 2, 3, 4, 5, 6, 7, 8, 12, 20, 28};
  int64_t number = numbers[draw(state, COUNT_OF(numbers))], shift = draw(state, 9) - 4, how = draw(state, 4);
  Known made = {how == 0   ? index_quotient(scalars, a->index, number)
                : how == 1 ? index_remainder(scalars, a->index, number)
                : how == 2 ? index_combine(scalars, a->index, number, b->index)
                           : index_affine(scalars, a->index, shift < 0 ? -1 : 1, shift),
                {0}};
  for (int point = 0; point < POINTS; point++) {
    int64_t x = a->expected[point], remainder = (x % number + number) % number;
    made.expected[point] = how == 0   ? (x - remainder) / number
                           : how == 1 ? remainder
                           : how == 2 ? x * number + b->expected[point]
                                      : (shift < 0 ? -x : x) + shift;
  }
  return made;
}

static int count_mistakes(Scalars *scalars, const Known *known, int64_t size) {
  const Scalar *index = known->index, *within = index_within(scalars, index, size);
  int mistakes = 0;
  for (int point = 0; point < POINTS; point++) {
    int64_t x = known->expected[point];
    mistakes += value_at(index, point) != x || x < index->least || x > index->most ||
                value_at(within, point) != (x >= 0 && x < size);
  }
  return mistakes;
}

TEST(index, simplifying_changes_no_value) {
  enum { POOL = 14 };
  static const int64_t sizes[] = {[VARIABLE_KEPT] = KEPT, [VARIABLE_LOOP] = LOOP, [VARIABLE_LANE] = LANES};
  Scalars scalars = {.arena = arena_create()};
  Known *pool = NEW_ARRAY(scalars.arena, Known, POOL);
  for (int variable = 0; variable < COUNT_OF(sizes); variable++) {
    pool[variable].index = index_variable(&scalars, variable, sizes[variable]);
    for (int point = 0; point < POINTS; point++)
      pool[variable].expected[point] = variable_at(variable, point);
  }
  uint64_t state = 1;
  int mistakes = 0;
  for (int round = 0; round < 300; round++)
    for (int at = COUNT_OF(sizes); at < POOL; at++) {
      const Known *a = &pool[at - 1 - draw(&state, 2)], *b = &pool[draw(&state, at)];
      pool[at] = derive(&scalars, &state, a, b);
      mistakes += count_mistakes(&scalars, &pool[at], 1 + draw(&state, 24));
    }
  CU_ASSERT_EQUAL(mistakes, 0);
  arena_destroy(scalars.arena);
}

TEST(index, coordinates_join_into_their_position) {
  static const int64_t sizes[] = {8, 5, 7, 3};
  Scalars scalars = {.arena = arena_create()};
  const Scalar *position = index_combine(&scalars, index_variable(&scalars, VARIABLE_LOOP, 210), LANES,
                                         index_variable(&scalars, VARIABLE_LANE, LANES));
  const Scalar *rest = position, *joined = index_number(&scalars, 0);
  int64_t stride = 1;
  for (int at = 0; at < COUNT_OF(sizes); stride *= sizes[at++])
    joined = index_combine(&scalars, index_take_coordinate(&scalars, &rest, sizes[at]), stride, joined);
  CU_ASSERT_PTR_EQUAL(joined, position);
  CU_ASSERT_PTR_NOT_NULL(index_without_lane(&scalars, joined));
  arena_destroy(scalars.arena);
}
