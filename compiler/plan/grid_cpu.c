// Spreads a kernel over a CPU: long runs of lanes for the vectoriser, and tasks that depend on the shapes
// alone.
#include "plan/index.h"
#include "plan/kernel.h"

enum {
  VECTOR = 16, // the widest
  LEAST_LANES = 4,
  SHORT_ROW = 12,
  ROWS_ACROSS = 64,
  MAX_MAP_LANES = 1024,
  MAX_COLUMN_LANES = 256,
  ROW_LANES = 64, // whose sums stay in registers
  MAX_ROW_LANES = 512,
  TASK_ELEMENTS = 16384
};

// The largest divisor of the run that is a multiple of `unit`, up to the limit; or 0.
static int64_t largest_divisor(int64_t run, int64_t unit, int64_t limit) {
  int64_t divisor = min64(run, limit) / unit * unit;
  while (divisor && run % divisor)
    divisor -= unit;
  return divisor;
}

// Whole vectors are best, and next the longest run, whose last vector matters least.
static int64_t choose_lanes(int64_t run, int64_t limit, int64_t ragged_limit) {
  int64_t lanes = largest_divisor(run, VECTOR, limit);
  return lanes >= min64(run, 3 * VECTOR) ? lanes : largest_divisor(run, 1, ragged_limit);
}

static bool has_many_short_rows(const Domain *domain) {
  return domain->segment_count == 2 && domain_innermost(domain).reduced && domain->reduced <= SHORT_ROW &&
         domain->kept >= ROWS_ACROSS;
}

Sweep sweep_for_cpu(const Kernel *kernel, Survey survey) {
  const Domain *domain = &kernel->domain;
  if (greatest_common_divisor(survey.run, survey.seams) >= LEAST_LANES)
    survey.run = greatest_common_divisor(survey.run, survey.seams);
  if (has_many_short_rows(domain))
    return (Sweep){.domain = *domain, .lanes = 1};
  if (domain->reduced > 1 && domain_innermost(domain).reduced)
    return (Sweep){.domain = *domain, .lanes = choose_lanes(survey.run, ROW_LANES, MAX_ROW_LANES)};
  if (domain->reduced > 1)
    return (Sweep){.domain = *domain, .lanes = choose_lanes(survey.run, MAX_COLUMN_LANES, MAX_MAP_LANES)};
  int64_t lanes = kernel->columns ? kernel->columns : choose_lanes(survey.run, MAX_MAP_LANES, TASK_ELEMENTS);
  return sweep_of_map(domain_count(domain), lanes, lanes);
}

Grid grid_for_cpu(const Kernel *kernel) {
  const Sweep *sweep = &kernel->sweep;
  int64_t loop = sweep_loop_count(sweep);
  Grid grid = {.parts = sweep->domain.parts, .part_length = ceil_div(loop, sweep->domain.parts)};
  if (!kernel_reduces(kernel)) {
    grid.part_length = ceil_div(TASK_ELEMENTS, sweep->lanes);
    grid.parts = ceil_div(loop, grid.part_length);
  }
  grid.height = has_many_short_rows(&kernel->domain) ? ROWS_ACROSS : 1;
  grid.blocks = ceil_div(sweep_kept_count(sweep), grid.height) * grid.parts;
  return grid;
}
