// Directions and rows are independent, so a thread with some of its own never waits. But it reads all the
// weights at each step; where they outgrow its cache, threads share out the units and meet after each step.
#include "scan_walk.h"

#include <string.h>

enum {
  CACHE_LINE = 64,
  CACHED_BYTES = 1 << 20,
  ROWS_THAT_HIDE_READING = 24, // with this many, a product is not slowed by weights from afar
  LEAST_ROWS = 2
};

typedef struct {
  const netc_walk *walk;
  int64_t row_shares, unit_shares;
  netc_range turns;
} Crew;

static netc_range panel_of(netc_range units, int64_t panel) {
  return (netc_range){units.first + panel * NETC_PANEL,
                      netc_lesser(NETC_PANEL, units.count - panel * NETC_PANEL)};
}

// Short rows at either end are left out.
static void step_rows(const netc_walk *walk, netc_patch patch, netc_range rows, int64_t step) {
  int64_t first = rows.first, end = first + rows.count;
  while (first < end && !netc_takes(walk, first, netc_greater(step, 0)))
    first++;
  while (first < end && !netc_takes(walk, end - 1, netc_greater(step, 0)))
    end--;
  for (; first < end; first += patch.rows.count) {
    patch.rows = (netc_range){first, netc_even_size(end - first, NETC_PATCH_ROWS)};
    walk->take_step(walk, &patch, step);
  }
}

static void take_turns(const void *context, int64_t index, netc_real *scratch) {
  (void)scratch;
  const Crew *crew = context;
  const netc_scanning *of = crew->walk->of;
  netc_range units = netc_share(of->hidden, NETC_PANEL, index % crew->unit_shares, crew->unit_shares);
  netc_range rows = netc_share(of->rows, 1, index / crew->unit_shares % crew->row_shares, crew->row_shares);
  netc_patch patch = {.direction = index / crew->unit_shares / crew->row_shares};
  int64_t panels = netc_pieces(units.count, NETC_PANEL);
  for (int64_t turn = crew->turns.first; turn < crew->turns.first + crew->turns.count; turn++)
    for (int64_t panel = 0; panel < panels; panel++) {
      patch.units = panel_of(units, panel);
      step_rows(crew->walk, patch, rows, crew->walk->backward ? of->steps - 1 - turn : turn);
    }
}

static void pack_panel(const void *context, int64_t index, netc_real *scratch) {
  (void)scratch;
  const netc_walk *walk = context;
  int64_t panels = netc_pieces(walk->of->hidden, NETC_PANEL);
  walk->pack(walk, index / panels, panel_of((netc_range){0, walk->of->hidden}, index % panels));
}

void netc_walk_steps(const netc_run *run, const netc_walk *walk) {
  const netc_scanning *of = walk->of;
  int64_t weights = NETC_GATES(of->cell) * of->hidden * of->hidden, turns = of->steps + walk->backward;
  int64_t panels = netc_pieces(of->hidden, NETC_PANEL), step_operations = 2 * of->rows * weights;
  int threads = netc_threads_for(run, step_operations * of->directions * of->steps);
  netc_parallel(run, threads, of->directions * panels, pack_panel, walk);

  int64_t shares = netc_pieces(threads, of->directions);
  bool cached = weights * (int64_t)sizeof(netc_real) <= CACHED_BYTES;
  int64_t row_shares = of->rows / (cached ? LEAST_ROWS : ROWS_THAT_HIDE_READING);
  Crew crew = {walk, netc_greater(1, netc_lesser(shares, row_shares)), 1, {0, turns}};
  if (netc_threads_for(run, step_operations / crew.row_shares) > 1)
    crew.unit_shares = netc_lesser(panels, shares / crew.row_shares);
  if (crew.unit_shares > 1)
    crew.turns.count = 1;
  for (; crew.turns.first < turns; crew.turns.first += crew.turns.count)
    netc_parallel(run, threads, of->directions * crew.row_shares * crew.unit_shares, take_turns, &crew);
}

void netc_copy_state(const netc_walk *walk, netc_real *to, const netc_real *from) {
  size_t bytes = (size_t)netc_scan_state_size(walk->of) * sizeof *to;
  if (to && from)
    memcpy(to, from, bytes);
  else if (to)
    memset(to, 0, bytes);
}

void netc_clear_padding(const netc_walk *walk, netc_real *sequence, int64_t blocks) {
  int64_t steps = walk->of->steps, width = walk->of->directions * blocks * walk->of->hidden;
  for (int64_t row = 0; sequence && walk->lengths && row < walk->of->rows; row++)
    memset(sequence + (row * steps + walk->lengths[row]) * width, 0,
           (size_t)((steps - walk->lengths[row]) * width) * sizeof *sequence);
}

void netc_prefetch_patch(const netc_walk *walk, const netc_patch *patch, int64_t step,
                         const netc_real *sequence, int64_t blocks) {
  for (int64_t row = patch->rows.first; sequence && row < patch->rows.first + patch->rows.count; row++) {
    int64_t first = netc_frame_of(walk, patch->direction, row, step) * blocks;
    for (int64_t block = first; netc_takes(walk, row, step) && block < first + blocks; block++)
      for (int64_t unit = 0; unit < patch->units.count; unit += CACHE_LINE / (int64_t)sizeof *sequence)
        __builtin_prefetch(sequence + block * walk->of->hidden + patch->units.first + unit, 0, 2);
  }
}
