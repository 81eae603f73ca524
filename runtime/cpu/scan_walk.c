// Directions and rows are independent, so a thread with some of its own never waits. But it reads all the
// weights at each step; where they outgrow its cache, threads share out the units and meet after each step.
#include "scan_walk.h"

#include <string.h>

enum {
  CACHE_LINE = 64,
  CACHED_BYTES = 1 << 20,
  ROWS_THAT_HIDE_READING = 24, // with this many, a product is not slowed by weights from afar
  READING_IN_ROWS = 3,         // reading them from the cache takes as long as multiplying this many
  LEAST_ROWS = 2,
  LEAST_SHARE = 150000 // of a step's multiplications, to pay for the meeting
};

typedef struct {
  const netc_walk *walk;
  int64_t row_shares, unit_shares;
} Crew;

// An even number lets two threads have equal loads.
static int64_t count_panels(const netc_scanning *of) {
  int64_t panels = netc_pieces(of->hidden, NETC_PANEL);
  return panels > 1 ? netc_round_up(panels, 2) : 1;
}

static netc_range panel_of(const netc_scanning *of, int64_t panel) {
  return netc_share(of->hidden, NETC_LANES, panel, count_panels(of));
}

static int64_t count_turns(const netc_walk *walk) {
  return walk->of->steps + walk->backward;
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

// The panels go by turns forwards and backwards, so that a turn starts with weights that are still in the
// cache.
static void take_turn(const void *context, int64_t index, int64_t turn) {
  const Crew *crew = context;
  const netc_scanning *of = crew->walk->of;
  netc_range rows = netc_share(of->rows, 1, index / crew->unit_shares % crew->row_shares, crew->row_shares);
  netc_patch patch = {.direction = index / crew->unit_shares / crew->row_shares};
  netc_range panels = netc_share(count_panels(of), 1, index % crew->unit_shares, crew->unit_shares);
  for (int64_t at = 0; at < panels.count; at++) {
    patch.units = panel_of(of, turn % 2 ? netc_end(panels) - 1 - at : panels.first + at);
    step_rows(crew->walk, patch, rows, crew->walk->backward ? of->steps - 1 - turn : turn);
  }
}

static void take_all_turns(const void *context, int64_t index, netc_real *scratch) {
  (void)scratch;
  for (int64_t turn = 0; turn < count_turns(((const Crew *)context)->walk); turn++)
    take_turn(context, index, turn);
}

static void pack_panel(const void *context, int64_t index, netc_real *scratch) {
  (void)scratch;
  const netc_walk *walk = context;
  int64_t panels = count_panels(walk->of);
  walk->pack(walk, index / panels, panel_of(walk->of, index % panels));
}

void netc_pack_weights(const netc_run *run, const netc_walk *walk) {
  netc_parallel(run, netc_threads_for(run, 16 * netc_scan_packed_size(walk->of)),
                walk->of->directions * count_panels(walk->of), pack_panel, walk);
}

static Crew form_crew(const netc_walk *walk, int threads) {
  const netc_scanning *of = walk->of;
  int64_t weights = NETC_GATES(of->cell) * of->hidden * of->hidden,
          shares = netc_pieces(threads, of->directions);
  bool cached = weights * (int64_t)sizeof(netc_real) <= CACHED_BYTES;
  int64_t row_shares =
      netc_greater(1, netc_lesser(shares, of->rows / (cached ? LEAST_ROWS : ROWS_THAT_HIDE_READING)));
  int64_t work = (of->rows / row_shares + READING_IN_ROWS) * weights;
  int64_t most_shares = netc_lesser(count_panels(of), work / LEAST_SHARE);
  int64_t unit_shares = netc_greater(1, netc_lesser(shares / row_shares, most_shares));
  row_shares = netc_greater(row_shares, netc_lesser(shares / unit_shares, of->rows / LEAST_ROWS));
  return (Crew){walk, row_shares, unit_shares};
}

void netc_walk_steps(const netc_run *run, const netc_walk *walk) {
  const netc_scanning *of = walk->of;
  int threads =
      netc_threads_for(run, 2 * netc_scan_packed_size(of) * (of->rows + READING_IN_ROWS) * of->steps);
  Crew crew = form_crew(walk, threads);
  int64_t tasks = of->directions * crew.row_shares * crew.unit_shares;
  if (crew.unit_shares > 1)
    netc_parallel_rounds(threads, count_turns(walk), tasks, take_turn, &crew);
  else
    netc_parallel(run, threads, tasks, take_all_turns, &crew);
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
