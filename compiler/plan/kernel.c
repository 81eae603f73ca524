#include "plan/kernel.h"

#include "plan/evaluate.h"
#include "plan/index.h"

static void list_scalar(Arena *arena, Kernel *kernel, bool *listed, const Scalar *scalar) {
  if (listed[scalar->id])
    return;
  listed[scalar->id] = true;
  for (int at = 0; at < scalar->operand_count; at++)
    list_scalar(arena, kernel, listed, scalar->operands[at]);
  PUSH(arena, kernel->scalars, scalar);
}

static void evaluate_and_list(const Routine *routine, Arena *arena, Kernel *kernel) {
  Scalars scalars = {.arena = arena};
  evaluate_kernel(routine, &scalars, kernel);
  kernel->scalar_count = scalars.count;
  bool *listed = NEW_ARRAY(arena, bool, scalars.count);
  EACH (store, kernel->stores) {
    list_scalar(arena, kernel, listed, store.value);
    list_scalar(arena, kernel, listed, store.index);
  }
}

Kernel try_sweep(const Routine *routine, Arena *arena, const Kernel *kernel, Sweep sweep) {
  Kernel trial = {.domain = kernel->domain, .members = kernel->members, .sweep = sweep};
  evaluate_and_list(routine, arena, &trial);
  return trial;
}

static bool reads_buffer(const Scalar *scalar) {
  return scalar->kind == SCALAR_LOAD || scalar->kind == SCALAR_PACK || scalar->kind == SCALAR_ARGUMENT;
}

static bool is_digit_of(const Scalar *scalar, Variable variable) {
  return scalar->kind == SCALAR_DIGIT && scalar->operands[0]->kind == SCALAR_VARIABLE &&
         scalar->operands[0]->number == variable;
}

static void note_period(Survey *survey, const Scalar *index) {
  if (index->kind == SCALAR_LINEAR && index->operand_count == 1)
    index = index->operands[0];
  if (is_digit_of(index, VARIABLE_KEPT) && index->number == 1 && index->modulus > survey->period)
    survey->period = index->modulus;
}

// A concat's parts meet where a guard on the innermost coordinate changes. Returns a divisor of such places.
static int64_t seam_of(const Scalar *within, Variable inner) {
  const Scalar *index = within->operands[0];
  int64_t seam = within->number;
  if (index->kind == SCALAR_LINEAR && index->operand_count == 1 && index->factors[0] == 1) {
    seam = greatest_common_divisor(seam, max64(index->number, -index->number));
    index = index->operands[0];
  }
  bool is_innermost = is_digit_of(index, inner) ? index->number == 1
                                                : index->kind == SCALAR_VARIABLE && index->number == inner;
  return is_innermost ? seam : 0;
}

// Evaluates the kernel with one lane, and sees where its innermost variable is cut into coordinates.
static Survey survey_kernel(const Routine *routine, const Kernel *kernel) {
  Arena *scratch = arena_create();
  Kernel plain = try_sweep(routine, scratch, kernel, (Sweep){.domain = kernel->domain, .lanes = 1});
  Survey survey = {.run = domain_innermost(&kernel->domain).size};
  Variable inner = sweep_is_along_rows(&plain.sweep) ? VARIABLE_LOOP : VARIABLE_KEPT;
  EACH (scalar, plain.scalars)
    if (is_digit_of(scalar, inner)) {
      survey.run = greatest_common_divisor(survey.run, scalar->number > 1 ? scalar->number : scalar->modulus);
    } else if (scalar->kind == SCALAR_WITHIN) {
      survey.seams = greatest_common_divisor(survey.seams, seam_of(scalar, inner));
    } else if (scalar->kind == SCALAR_LOAD || scalar->kind == SCALAR_PACK) {
      survey.has_narrow |= scalar->buffer->storage == STORAGE_NARROW;
      note_period(&survey, scalar->operands[0]);
    }
  EACH (scalar, plain.scalars) {
    survey.has_windows |=
        scalar->kind == SCALAR_WITHIN || (scalar->kind == SCALAR_DIGIT && scalar->number > 1);
    survey.reductions += scalar->kind == SCALAR_REDUCTION;
  }
  EACH (store, plain.stores)
    survey.has_narrow |= store.buffer->storage == STORAGE_NARROW;
  arena_destroy(scratch);
  return survey;
}

Sweep sweep_of_map(int64_t count, int64_t period, int64_t lanes) {
  Domain domain = {.segment_count = 2,
                   .segments = {{count / period, true}, {period, false}},
                   .kept = period,
                   .reduced = count / period,
                   .parts = 1};
  return (Sweep){.domain = domain, .lanes = lanes};
}

static void summarize(Arena *arena, Kernel *kernel) {
  EACH (store, kernel->stores) {
    if (!has_buffer(kernel->writes, store.buffer))
      PUSH(arena, kernel->writes, store.buffer);
    kernel->passes = (int)max64(kernel->passes, store.value->pass + store.in_loop);
  }
  kernel->is_wide = domain_count(&kernel->domain) > INT32_MAX / 2;
  EACH (scalar, kernel->scalars) {
    if (reads_buffer(scalar) && !has_buffer(kernel->writes, scalar->buffer) &&
        !has_buffer(kernel->reads, scalar->buffer))
      PUSH(arena, kernel->reads, scalar->buffer);
    kernel->is_wide |= scalar->most > INT32_MAX / 2 || scalar->least < -INT32_MAX / 2;
  }
}

void build_kernel_on(const Routine *routine, Kernel *kernel, Sweep sweep) {
  kernel->sweep = sweep;
  evaluate_and_list(routine, routine->arena, kernel);
  summarize(routine->arena, kernel);
}

void build_kernel(const Routine *routine, Kernel *kernel) {
  Survey survey = survey_kernel(routine, kernel);
  bool is_cuda = routine_is_cuda(routine);
  kernel->sweep =
      is_cuda ? sweep_for_cuda(&kernel->domain, survey, routine->target) : sweep_for_cpu(kernel, survey);
  if (is_cuda && survey.has_windows && !routine->target->unoptimized)
    kernel->sweep = tile_windows(routine, kernel, kernel->sweep);
  build_kernel_on(routine, kernel, kernel->sweep);
  kernel->grid = is_cuda ? grid_for_cuda(kernel) : grid_for_cpu(kernel);
}
