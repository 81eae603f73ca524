#include "plan/gemm.h"

#include "graph/shape.h"
#include "plan/gemm_schemes.h"
#include "support/card.h"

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

// A long sum with few results is cut into parts that fill the card.
static bool choose_parted(const GemmTask *task, Gemm *gemm) {
  const GemmForm *form = &task->form;
  Tiling tiling = {form->rows > 64 ? 128 : 64, covering(form->columns, 128), .residents = 2};
  tiling.parts =
      min64(2LL * card_multiprocessors(task->target) / count_tiles(form, tiling), count_steps(form) / 4);
  if (size_tiled(task, tiling, gemm))
    return true;
  tiling.residents = 1;
  return size_tiled(task, tiling, gemm);
}

// Too few tiles to fill the card: they are made small, and a cluster shares the depth of each.
static bool choose_small(const GemmTask *task, Gemm *gemm) {
  const GemmForm *form = &task->form;
  int64_t multiprocessors = card_multiprocessors(task->target);
  Tiling tiling = {64, covering(form->columns, 64), .residents = 2, .splits = 1};
  if (count_tiles(form, tiling) < multiprocessors / 2)
    tiling.columns = min64(tiling.columns, 32);
  while (card_is_hopper(task->target) && tiling.splits < 8 && count_steps(form) >= 4 * tiling.splits &&
         2 * tiling.splits * count_tiles(form, tiling) <= multiprocessors)
    tiling.splits *= 2;
  return size_tiled(task, tiling, gemm);
}

static bool choose_large(const GemmTask *task, Gemm *gemm) {
  const GemmForm *form = &task->form;
  int64_t columns = covering(form->columns, target_is_narrow(task->target) ? 128 : 64);
  return (form->columns <= 64 && (size_windowed(task, (Tiling){128, columns, .residents = 2}, gemm) ||
                                  size_windowed(task, (Tiling){256, columns, .residents = 1}, gemm))) ||
         size_tiled(task, (Tiling){128, columns, .residents = 2, .keeps_b = true}, gemm) ||
         size_tiled(task, (Tiling){128, columns, .residents = 2}, gemm) ||
         size_tiled(task, (Tiling){128, columns, .residents = 1}, gemm);
}

bool choose_gemm(Arena *arena, const GemmProblem *problem, const Target *target, Gemm *gemm) {
  GemmTask task = {arena, target, .settled_b = problem->settled_b};
  if (!target_is_narrow(target) || target->unoptimized || !find_gemm_form(arena, problem, 2, &task.form))
    return false;
  if (count_tiles(&task.form, (Tiling){.rows = 128, .columns = 128}) >= card_multiprocessors(target))
    return choose_large(&task, gemm);
  bool is_long = task.form.a.across && count_steps(&task.form) >= 32;
  return is_long ? choose_parted(&task, gemm) : choose_small(&task, gemm);
}
