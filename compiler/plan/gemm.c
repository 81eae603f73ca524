// The rules come from timing each scheme at many tile sizes on an H200, beside cuDNN and cuBLAS.
#include "plan/gemm.h"

#include "cuda/conv/usual.h"
#include "graph/shape.h"
#include "plan/gemm_schemes.h"
#include "support/card.h"

enum {
  MOST_SPLITS = 8,
  FEW_STEPS = 4,     // up to here, a large product is bound by memory
  SHORT_STEPS = 9,   // up to here, a small one gains nothing from a cluster
  MANY_STEPS = 16,   // from here on, even a heavy epilogue hides behind the products
  LONG_STEPS = 32,   // from here on, a gradient of weights is cut into parts
  STEPS_FOR_PART = 8 // what it costs to write a tile of a part, and to read it again
};

// The least tile, from 16 up in powers of two, that covers `count`; or else `most`.
static int64_t covering(int64_t count, int64_t most) {
  int64_t size = 16;
  while (size < count && size < most)
    size *= 2;
  return size;
}

static int64_t count_steps(const GemmForm *form) {
  return ceil_div(form->depth, form->line);
}

// Split products need twice the registers for their sums.
static int64_t widest_tile(const GemmTask *task) {
  return covering(task->form.columns, target_is_narrow(task->target) ? 128 : 64);
}

// Tries what is best first: the copy engine, b kept in shared memory, and two blocks side by side.
static bool size_best_tiled(const GemmTask *task, Tiling tiling, Gemm *gemm) {
  const GemmForm *form = &task->form;
  // A shallow b in whole tiles is cheap to fetch again, and fewer stages leave more cache for an epilogue's
  // loads.
  bool refetches = task->tensors && count_steps(form) < FEW_STEPS && form->depth % form->line == 0 &&
                   form->columns % 64 == 0;
  for (int without = 0; without < 8; without++) {
    tiling.keeps_b = !(without & 1) && !refetches;
    tiling.bulk = !(without & 2);
    tiling.residents = without & 4 ? 1 : 2;
    if (size_tiled(task, tiling, gemm))
      return true;
  }
  return false;
}

static int64_t best_parts(const GemmTask *task, Tiling tiling) {
  const GemmForm *form = &task->form;
  int64_t column_tiles = ceil_div(form->columns, tiling.columns),
          jobs = count_tiles(form, tiling) / column_tiles;
  int64_t walkers = max64(1, card_multiprocessors(task->target) * tiling.residents / column_tiles);
  int64_t best = 1, least = INT64_MAX;
  for (int64_t parts = 1; parts <= min64(4 * walkers, count_steps(form) / 4); parts++) {
    int64_t cost = ceil_div(jobs * parts, walkers) * (ceil_div(count_steps(form), parts) + STEPS_FOR_PART);
    if (cost < least)
      best = parts, least = cost;
  }
  return best;
}

// For so few filters, or channels, that the other schemes would leave most of their tiles idle.
static bool choose_gathered(const GemmTask *task, Gemm *gemm) {
  enum { FEW_FILTERS = 32, MOST_FILTERS = 64, FEW_CHANNELS = 8, ENOUGH_CHANNELS = 64, MOST_GROUPS = 5 };
  const GemmForm *form = &task->form;
  int64_t bands = ceil_div(form->columns, 64), groups = ceil_div(bands, ceil_div(bands, MOST_GROUPS));
  int64_t most =
      target_is_narrow(task->target) && form->channels <= FEW_CHANNELS ? MOST_FILTERS : FEW_FILTERS;
  Tiling tiling = {covering(form->rows, most), 64 * groups, .residents = 1};
  return form->rows <= most && form->channels < ENOUGH_CHANNELS && size_gathered(task, tiling, gemm);
}

// A long sum with few results is cut into parts that fill the card.
static bool choose_parted(const GemmTask *task, Gemm *gemm) {
  const GemmForm *form = &task->form;
  Tiling tiling = {form->rows > 64 ? 128 : 64, widest_tile(task), .residents = 1, .teams = 1};
  tiling.parts = best_parts(task, tiling);
  if (size_streamed(task, tiling, gemm))
    return true;
  tiling.residents = 2;
  tiling.parts = best_parts(task, tiling);
  return size_best_tiled(task, tiling, gemm);
}

// Splits the depth until a block's share is short, or the card is full; and further while most of it is idle.
// Returns that share.
static int64_t split_depth(const GemmTask *task, Tiling *tiling) {
  int64_t steps = count_steps(&task->form), tiles = count_tiles(&task->form, *tiling);
  for (tiling->splits = 1; card_is_hopper(task->target) && tiling->splits < MOST_SPLITS;
       tiling->splits *= 2) {
    int64_t room = card_multiprocessors(task->target) / (tiles * tiling->splits);
    if (room < 2 ||
        ceil_div(steps, tiling->splits) <= (tiling->splits > 1 && room >= 4 ? FEW_STEPS : SHORT_STEPS))
      break;
  }
  return ceil_div(steps, tiling->splits);
}

// With at most one block on each multiprocessor, the next kernel can fetch its weights meanwhile.
static bool choose_small(const GemmTask *task, Gemm *gemm) {
  Tiling tiling = {64, covering(task->form.columns, 32), .residents = card_is_hopper(task->target) ? 2 : 1};
  if (count_tiles(&task->form, tiling) > card_multiprocessors(task->target) ||
      split_depth(task, &tiling) > SHORT_STEPS) {
    tiling.columns = covering(task->form.columns, 64);
    split_depth(task, &tiling);
  }
  return size_tiled(task, tiling, gemm);
}

static bool choose_windowed(const GemmTask *task, Gemm *gemm) {
  enum { MANY_CHANNELS = 32 }; // from here on, the tiled scheme's faster products outweigh its fetches
  if (splits_on_warpgroups(task) && task->form.channels >= MANY_CHANNELS)
    return false;
  for (int64_t columns = widest_tile(task); columns >= 16 && 2 * columns >= task->form.columns; columns /= 2)
    if ((columns <= 64 && size_windowed(task, (Tiling){128, columns, .residents = 2}, gemm)) ||
        (columns <= 64 && !task->tensors &&
         size_windowed(task, (Tiling){256, columns, .residents = 1}, gemm)) ||
        size_windowed(task, (Tiling){128, columns, .residents = 1}, gemm))
      return true;
  return false;
}

// An epilogue that loads tensors beside a short product is better served by the tiled scheme's many warps.
static bool choose_streamed(const GemmTask *task, Gemm *gemm) {
  int64_t steps = count_steps(&task->form);
  Tiling tiling = {128, widest_tile(task), .teams = 2, .keeps_b = true};
  bool has_phases = task->form.batches > task->form.sets; // whose idle taps only this scheme skips
  if (steps < (task->tensors == 0 ? 2 : task->tensors == 1 && !has_phases ? FEW_STEPS + 1 : FEW_STEPS))
    return false;
  if (task->tensors > (steps < MANY_STEPS ? 1 : 2) ||
      2 * count_tiles(&task->form, tiling) <= card_multiprocessors(task->target))
    tiling.columns = min64(tiling.columns, 64);
  if (size_streamed(task, tiling, gemm))
    return true;
  tiling.keeps_b = false;
  return size_streamed(task, tiling, gemm);
}

static bool choose_large(const GemmTask *task, Gemm *gemm) {
  const GemmForm *form = &task->form;
  Tiling tiling = {.rows = 128, .columns = widest_tile(task)};
  int64_t waves = count_tiles(form, tiling) / card_multiprocessors(task->target);
  if ((waves < 4 && choose_windowed(task, gemm)) || choose_streamed(task, gemm) ||
      choose_windowed(task, gemm))
    return true;
  bool wastes_products = form->batches > form->sets && !splits_on_warpgroups(task);
  bool is_slower = target_is_narrow(task->target) && !card_is_hopper(task->target);
  if (task->has_library && (wastes_products || is_slower) && count_steps(form) > FEW_STEPS)
    return false;
  if (task->tensors || waves < 1)
    tiling.columns = min64(tiling.columns, 64);
  return size_best_tiled(task, tiling, gemm);
}

static bool choose_scheme(const GemmTask *task, Gemm *gemm) {
  const GemmForm *form = &task->form;
  int64_t small_tiles = count_tiles(form, (Tiling){.rows = 64, .columns = 64});
  if (form->a.across && count_steps(form) >= LONG_STEPS &&
      small_tiles <= 16LL * card_multiprocessors(task->target))
    return choose_gathered(task, gemm) || choose_parted(task, gemm);
  int64_t multiprocessors = card_multiprocessors(task->target);
  if (small_tiles > 2 * multiprocessors)
    return choose_large(task, gemm);
  return (small_tiles > multiprocessors && count_steps(form) >= MANY_STEPS && choose_streamed(task, gemm)) ||
         choose_small(task, gemm);
}

bool choose_gemm(Arena *arena, const GemmProblem *problem, const Target *target, Gemm *gemm) {
  GemmTask task = {arena, target, .settled_b = problem->settled_b, .tensors = problem->tensors};
  task.has_library = problem->op == OP_MATMUL || netc_is_usual_conv(&problem->conv);
  if (!card_runs_templates(target) ||
      !find_gemm_form(arena, problem, target_is_narrow(target) ? 2 : 4, &task.form))
    return false;
  if (!choose_scheme(&task, gemm))
    return false;
  gemm->rows = gemm->parts * task.form.result_rows;
  gemm->columns = task.form.columns;
  gemm->rounds = gemm->parts == 1 && !gemm->cluster &&
                 gemm->sum_parts; // the gathered scheme has no sums, and gives floats
  return true;
}
