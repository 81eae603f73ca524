// Spreads a kernel over a GPU: wide loads, enough of them in flight, and enough blocks for every processor.
#include "plan/index.h"
#include <assert.h>

#include "plan/kernel.h"

enum {
  THREADS = 256,
  WARP = 32,
  VECTOR_BYTES = 16,
  BLOCK_COLUMNS = 256, // at most, of a reduction
  PROCESSORS = 132,
  RESIDENT_BLOCKS = 8 * PROCESSORS,
  FEW_THREADS = 4096, // below this, a kernel has more threads with fewer lanes
  MAX_TURNS = 8,
  MAX_TOTALS = 56, // in a thread's registers
  MAX_HELD = 4     // packs of a row that a thread keeps in registers
};

// How many of a block's threads have work where it is this wide.
static int64_t busy_threads(int64_t width) {
  return THREADS / width * width;
}

// The divisor of `count`, up to a limit, that idles the fewest threads without being too narrow; or 0.
static int64_t best_width(int64_t count, int64_t limit) {
  int64_t best = 0;
  for (int64_t width = min64(count, limit); width >= min64(count, 4); width--)
    if (count % width == 0 && (!best || busy_threads(width) > busy_threads(best) + THREADS / 16))
      best = width;
  return best;
}

bool can_spread_columns(int64_t columns) {
  return best_width(columns, THREADS) > 0;
}

// Where threads can share a row out evenly, each reads its part once, for all the passes.
static Tile hold_row(const Domain *domain, int64_t lanes) {
  int64_t packs = domain->reduced / lanes, width = greatest_common_divisor(packs, THREADS);
  while (width > WARP && 2 * packs / width <= MAX_HELD && domain->kept * width >= 512 * PROCESSORS)
    width /= 2;
  bool holds = domain->parts == 1 && packs / width <= MAX_HELD && width >= 8;
  return holds ? (Tile){packs, packs / width} : (Tile){0};
}

Sweep sweep_for_cuda(const Domain *domain, Survey survey, const Target *target) {
  int64_t count = domain_count(domain);
  int64_t most = VECTOR_BYTES / storage_bytes(survey.has_narrow ? STORAGE_NARROW : STORAGE_REAL, target);
  while (most > 1 && (count / most < FEW_THREADS || most * survey.reductions > MAX_TOTALS))
    most /= 2;
  int64_t lanes = greatest_common_divisor(survey.run, most);
  if (domain->reduced > 1)
    return (Sweep){*domain, lanes, {domain_innermost(domain).reduced ? hold_row(domain, lanes) : (Tile){0}}};
  // A thread that stays at one place in the period keeps the repeating operands in registers.
  bool repeats = survey.period && count % survey.period == 0 && best_width(survey.period / lanes, THREADS);
  return sweep_of_map(count, repeats ? survey.period : lanes, lanes);
}

static int64_t power_of_two_from(int64_t least) {
  int64_t power = 1;
  while (power < least)
    power *= 2;
  return power;
}

// A row is one warp's, or less, where that leaves enough threads: they then need no barrier.
static void shape_rows(Grid *grid, int64_t rows, bool is_held) {
  grid->width = min64(power_of_two_from(grid->part_length), THREADS);
  while (!is_held && grid->width > WARP && grid->part_length <= 2 * grid->width &&
         rows * grid->width >= 512 * PROCESSORS)
    grid->width /= 2;
  grid->height = THREADS / grid->width;
  grid->blocks = ceil_div(rows, grid->height) * grid->parts;
}

static void shape_columns(Grid *grid, int64_t columns, int64_t lanes) {
  if (grid->part_length <= 4 || (grid->part_length <= 64 && columns >= 256 * PROCESSORS)) {
    grid->width = THREADS;
    grid->height = 1;
  } else {
    int64_t widest = max64(WARP, BLOCK_COLUMNS / lanes);
    grid->width = best_width(columns, widest) ? best_width(columns, widest) : WARP;
    while (grid->width > 1 && grid->width * lanes > 8 && grid->part_length * grid->width > THREADS &&
           ceil_div(columns, grid->width) * grid->parts < PROCESSORS)
      grid->width = power_of_two_from(grid->width) / 2;
    grid->height = THREADS / grid->width;
  }
  grid->blocks = ceil_div(columns, grid->width) * grid->parts;
}

static void shape_map(Grid *grid, int64_t columns, int64_t rows) {
  grid->width = best_width(columns, THREADS);
  assert(grid->width > 0);
  grid->height = THREADS / grid->width;
  int64_t across = columns / grid->width, turns = 1;
  while (turns < (columns > 1 ? MAX_TURNS : MAX_TURNS / 2) &&
         across * rows / (grid->height * turns) > RESIDENT_BLOCKS)
    turns *= 2;
  grid->part_length = grid->height * turns;
  grid->parts = ceil_div(rows, grid->part_length);
  grid->blocks = across * grid->parts;
}

static int64_t choose_batch(const Kernel *kernel, int64_t turns) {
  int packs = 0;
  EACH (scalar, kernel->scalars)
    packs += scalar->kind == SCALAR_PACK && scalar_varies(scalar, VARIABLE_LOOP);
  int64_t batch = packs == 0 || packs > 5 ? 1 : packs > 2 ? 2 : packs == 1 && kernel_reduces(kernel) ? 8 : 4;
  while (batch > turns)
    batch /= 2;
  return batch;
}

Grid grid_for_cuda(const Kernel *kernel) {
  const Sweep *sweep = &kernel->sweep;
  int64_t kept = sweep_kept_count(sweep), loop = sweep_loop_count(sweep);
  Grid grid = {.parts = sweep->domain.parts, .part_length = ceil_div(loop, sweep->domain.parts)};
  if (!kernel_reduces(kernel))
    shape_map(&grid, kept, loop);
  else if (sweep_is_along_rows(sweep))
    shape_rows(&grid, kept, sweep->tiles[0].size);
  else
    shape_columns(&grid, kept, sweep->lanes);
  grid.batch =
      choose_batch(kernel, ceil_div(grid.part_length, sweep_is_along_rows(sweep) ? grid.width : grid.height));
  return grid;
}
