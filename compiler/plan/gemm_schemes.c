#include "plan/gemm_schemes.h"

#include <inttypes.h>

#include "graph/shape.h"
#include "support/card.h"

enum {
  LINE_BYTES = 128,
  BARRIER_BYTES = 8,
  STAGING_BYTES_PER_ROW = 128,
  RESERVED_BYTES = 1024, // that the card takes for each block
  MOST_STAGES = 10,
  LEAST_RING_STAGES = 3,
  MOST_WINDOW_STAGES = 3
};

int64_t count_tiles(const GemmForm *form, Tiling tiling) {
  return form->batches * ceil_div(form->rows, tiling.rows) * ceil_div(form->columns, tiling.columns);
}

bool splits_on_warpgroups(const GemmTask *task) {
  return card_is_hopper(task->target) && !target_is_narrow(task->target);
}

static int64_t tile_bytes(const GemmForm *form, const FormOperand *operand, int64_t extent) {
  return LINE_BYTES * (operand->across ? round_up(extent, form->line) : extent);
}

static int64_t room(const GemmTask *task, Tiling tiling) {
  return (card_shared_bytes(task->target) + RESERVED_BYTES) / tiling.residents - RESERVED_BYTES;
}

// The fewest blocks that finish the jobs as soon as the whole card would, where `others` such groups run too.
static int64_t count_walkers(const GemmTask *task, Tiling tiling, int64_t jobs, int64_t others) {
  int64_t most = max64(1, card_multiprocessors(task->target) * tiling.residents / others);
  return ceil_div(jobs, ceil_div(jobs, most));
}

// What netc_jobs works out.
typedef struct {
  int64_t jobs, steps, walkers, kept_bytes, stage_bytes;
} Ring;

static Ring start_ring(const GemmTask *task, Tiling tiling, Gemm *gemm) {
  const GemmForm *form = &task->form;
  int64_t splits = max64(tiling.splits, 1), parts = max64(tiling.parts, 1);
  int64_t column_tiles = ceil_div(form->columns, tiling.columns),
          b_bytes = tile_bytes(form, &form->b, tiling.columns);
  Ring ring = {.jobs = parts * count_tiles(form, tiling) / column_tiles,
               .steps = ceil_div(form->depth, form->line * parts * splits)};
  ring.walkers = splits > 1 ? ring.jobs : count_walkers(task, tiling, ring.jobs, column_tiles);
  ring.kept_bytes = tiling.keeps_b ? ring.steps * b_bytes : 0;
  ring.stage_bytes = tile_bytes(form, &form->a, tiling.rows) + (tiling.keeps_b ? 0 : b_bytes);
  *gemm = (Gemm){.sum_parts = ring.walkers * splits, .parts = parts, .cluster = splits > 1 ? splits : 0};
  gemm->blocks = gemm->sum_parts * column_tiles;
  return ring;
}

static const char *spell_type(const GemmTask *task, const char *scheme, Tiling tiling, int64_t stages,
                              const char *rest) {
  return arena_printf(task->arena, "netc_%s<%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %s>", scheme,
                      task->form.type, tiling.rows, tiling.columns, stages, rest);
}

// Keeping b pays where a block has several jobs, and must leave the ring deep enough.
static bool can_keep_b(const GemmTask *task, Tiling tiling, Ring ring, int64_t stages) {
  return task->form.batches == 1 && tiling.parts <= 1 && ring.walkers < ring.jobs &&
         stages > LEAST_RING_STAGES;
}

// Returns false where the copy engine cannot fetch the operands.
static bool give_maps(const GemmTask *task, Tiling tiling, Gemm *gemm) {
  const GemmForm *form = &task->form;
  gemm->maps[form->swapped] = map_text(task->arena, &form->a.map, form->a.across ? form->line : tiling.rows);
  gemm->maps[!form->swapped] =
      map_text(task->arena, &form->b.map, form->b.across ? form->line : tiling.columns);
  return card_is_hopper(task->target) && form->a.map.sizes[0] && form->b.map.sizes[0];
}

bool size_tiled(const GemmTask *task, Tiling tiling, Gemm *gemm) {
  Ring ring = start_ring(task, tiling, gemm);
  int64_t inbox_bytes = gemm->cluster ? 4 * tiling.rows * tiling.columns + 8 : 0;
  int64_t fixed_bytes =
      ring.kept_bytes + inbox_bytes + (splits_on_warpgroups(task) ? 2 * tiling.columns * LINE_BYTES : 0);
  int64_t stage_bytes = ring.stage_bytes + (tiling.bulk ? BARRIER_BYTES : 0);
  int64_t needed = ring.walkers < ring.jobs ? MOST_STAGES : min64(ring.steps, MOST_STAGES);
  int64_t stages = min64(needed, (room(task, tiling) - fixed_bytes) / stage_bytes);
  gemm->threads = 2 * tiling.rows;
  gemm->shared_bytes = stages * stage_bytes + fixed_bytes;
  gemm->type =
      spell_type(task, "tiled", tiling, stages,
                 arena_printf(task->arena, "%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %s, %s, %s",
                              tiling.residents, ring.walkers, max64(tiling.splits, 1), gemm->parts,
                              truth(tiling.keeps_b), truth(task->settled_b), truth(tiling.bulk)));
  return stages >= min64(needed, LEAST_RING_STAGES) &&
         (!tiling.keeps_b || can_keep_b(task, tiling, ring, stages)) &&
         (!tiling.bulk || give_maps(task, tiling, gemm));
}

bool size_streamed(const GemmTask *task, Tiling tiling, Gemm *gemm) {
  tiling.residents = 1;
  Ring ring = start_ring(task, tiling, gemm);
  int64_t workers = tiling.teams > 1 ? 256 : 2 * tiling.rows,
          stage_bytes = ring.stage_bytes + 2LL * BARRIER_BYTES;
  int64_t fixed_bytes = ring.kept_bytes + workers / 2 * STAGING_BYTES_PER_ROW + 2LL * BARRIER_BYTES;
  int64_t stages = min64(MOST_STAGES, (room(task, tiling) - fixed_bytes) / stage_bytes);
  gemm->threads = workers + (tiling.teams > 1 ? 128 : 32);
  gemm->shared_bytes = fixed_bytes + stages * stage_bytes;
  gemm->type = spell_type(task, "streamed", tiling, stages,
                          arena_printf(task->arena, "%" PRId64 ", %" PRId64 ", %" PRId64 ", %s", tiling.teams,
                                       ring.walkers, gemm->parts, truth(tiling.keeps_b)));
  return target_is_narrow(task->target) && give_maps(task, tiling, gemm) &&
         (!tiling.keeps_b || can_keep_b(task, tiling, ring, stages));
}

static int64_t stretch_pitch(const GemmForm *form) {
  return 16 * (form->channels * 8 / form->line | 1);
}

bool size_windowed(const GemmTask *task, Tiling tiling, Gemm *gemm) {
  const GemmForm *form = &task->form;
  int64_t stretch = form->channels && !form->swapped ? form_stretch(form, tiling.rows) : 0;
  if (!stretch || stretch >= tiling.rows * (form->depth / form->channels)) // the windows do not overlap
    return false;
  int64_t jobs = ceil_div(form->rows, tiling.rows), column_tiles = ceil_div(form->columns, tiling.columns);
  int64_t walkers = count_walkers(task, tiling, jobs, form->batches * column_tiles);
  int64_t pitch = stretch_pitch(form);
  int64_t fixed_bytes = ceil_div(form->depth, form->line) * tile_bytes(form, &form->b, tiling.columns) +
                        tiling.rows * STAGING_BYTES_PER_ROW + pitch;
  int64_t needed = min64(MOST_WINDOW_STAGES, ceil_div(jobs, walkers));
  int64_t stages = min64(needed, (room(task, tiling) - fixed_bytes) / (stretch * pitch));
  *gemm = (Gemm){.threads = 2 * tiling.rows, .sum_parts = form->batches * walkers, .parts = 1};
  gemm->blocks = gemm->sum_parts * column_tiles;
  gemm->sum_batches = form->batches == form->sets ? form->sets : 0;
  gemm->shared_bytes = fixed_bytes + stages * stretch * pitch;
  gemm->type = spell_type(
      task, "windowed", tiling, stages,
      arena_printf(task->arena, "%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %s", tiling.residents,
                   walkers, form->looks_back ? form_window_reach(form) : 0, stretch, truth(task->settled_b)));
  return stages >= min64(needed, 2);
}

bool size_gathered(const GemmTask *task, Tiling tiling, Gemm *gemm) {
  enum { PIXELS = 128, WINDOW_BYTES = 8, MOST_TAPS = 32, MOST_GATHERED_STAGES = 4 };
  const GemmForm *form = &task->form;
  int64_t stretch = form->channels && form->swapped ? form_stretch(form, PIXELS) : 0;
  if (!stretch || form->columns / form->channels > MOST_TAPS)
    return false;
  int64_t stage_bytes = round_up(PIXELS / form->line * tile_bytes(form, &form->a, tiling.rows) +
                                     PIXELS * WINDOW_BYTES + 16 + stretch * stretch_pitch(form),
                                 1024);
  int64_t stages = min64(MOST_GATHERED_STAGES, room(task, tiling) / stage_bytes),
          others = count_tiles(form, tiling);
  int64_t groups = tiling.columns / 64;
  *gemm = (Gemm){.threads = 128 * groups,
                 .parts = count_walkers(task, tiling, ceil_div(form->depth, PIXELS), others)};
  gemm->blocks = gemm->parts * others;
  gemm->shared_bytes = max64(stages * stage_bytes, 4 * tiling.rows * (tiling.columns + 4));
  gemm->type = arena_printf(
      task->arena, "netc_gathered<%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ">",
      form->type, tiling.rows, groups, stages, gemm->parts, stretch);
  return stages >= 2 && gemm->shared_bytes <= room(task, tiling);
}
