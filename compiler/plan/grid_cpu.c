// Spreads a kernel over a CPU: long runs of lanes for the vectoriser, and tasks that depend on the shapes
// alone.
#include "plan/kernel.h"

enum { MAX_MAP_LANES = 1024, MAX_COLUMN_LANES = 256, MAX_ROW_LANES = 64, TASK_ELEMENTS = 16384 };

static int64_t largest_divisor(int64_t number, int64_t limit) {
  int64_t divisor = min64(number, limit);
  while (number % divisor)
    divisor--;
  return divisor;
}

Sweep sweep_for_cpu(const Domain *domain, Survey survey) {
  if (domain->reduced > 1)
    return (Sweep){*domain, largest_divisor(survey.run, domain_innermost(domain).reduced ? MAX_ROW_LANES
                                                                                         : MAX_COLUMN_LANES)};
  int64_t lanes = largest_divisor(survey.run, MAX_MAP_LANES);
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
  grid.blocks = sweep_kept_count(sweep) * grid.parts;
  return grid;
}
