#include "blocks.h"

enum {
  PACKED_BYTES = NETC_LANES * sizeof(netc_real) * 6 << 10, // of b: 192 KB with AVX2, to stay in level 2
  TASK_ROWS = 768,                                         // enough to pay for packing b
  BAND_ROWS = 8 * NETC_TILE_ROWS,                          // of a transposed `a`, copied at a time
  SUM_CHUNK = 1024
};

typedef struct {
  const netc_blocking *blocking;
  int64_t period, depth; // k is cut at each period, and within it at each depth
  int64_t cuts;          // the pieces in a period
  int64_t row_shares, column_shares;
} Layout;

// This decides the order of the sums, so it depends on the shape alone.
static void cut_depth(Layout *layout) {
  int64_t k = layout->blocking->k, run = layout->blocking->run;
  if (run > NETC_BLOCK_DEPTH) {
    layout->period = run;
    layout->depth = netc_round_up(netc_even_size(run, NETC_BLOCK_DEPTH), 16);
  } else {
    layout->period = k;
    layout->depth = run * netc_even_size(k / run, netc_lesser(NETC_BLOCK_DEPTH / run, NETC_BLOCK_RUNS));
  }
  layout->cuts = netc_pieces(layout->period, layout->depth);
}

static int64_t count_tasks(const Layout *layout) {
  return layout->blocking->batches * layout->blocking->parts * layout->row_shares * layout->column_shares;
}

// Cuts the longer side of c again and again, until the threads can have equal loads.
static void cut_result(Layout *layout, int threads) {
  int64_t m = layout->blocking->m, n = layout->blocking->n;
  int64_t tiles = netc_pieces(m, NETC_TILE_ROWS), panels = netc_pieces(n, NETC_PANEL);
  int64_t panel_bytes = layout->depth * NETC_PANEL * (int64_t)sizeof(netc_real);
  layout->row_shares = netc_pieces(m, TASK_ROWS);
  layout->column_shares = netc_pieces(panels, netc_greater(PACKED_BYTES / panel_bytes, 1));
  while (netc_loads_are_uneven(count_tasks(layout), threads)) {
    bool rows_left = layout->row_shares < tiles, columns_left = layout->column_shares < panels;
    if (rows_left && (!columns_left || m / layout->row_shares > n / layout->column_shares))
      layout->row_shares++;
    else if (columns_left)
      layout->column_shares++;
    else
      break;
  }
}

static netc_range depth_of_piece(const Layout *layout, int64_t index) {
  int64_t within = index % layout->cuts * layout->depth;
  return (netc_range){index / layout->cuts * layout->period + within,
                      netc_lesser(layout->depth, layout->period - within)};
}

static void multiply_share(const void *context, int64_t task, netc_real *scratch) {
  const Layout *layout = context;
  const netc_blocking *blocking = layout->blocking;
  int64_t shares = layout->row_shares * layout->column_shares, product = task / shares;
  netc_piece piece = {
      .batch = product % blocking->batches,
      .rows =
          netc_share(blocking->m, NETC_TILE_ROWS, task % shares / layout->column_shares, layout->row_shares),
      .columns = netc_share(blocking->n, NETC_PANEL, task % layout->column_shares, layout->column_shares),
      .b = scratch,
      .scratch = scratch + NETC_SCRATCH_BYTES / 2 / sizeof *scratch};
  if (blocking->c)
    piece.c = (blocking->parts > 1 ? blocking->partials : blocking->c) +
              (product * blocking->m + piece.rows.first) * blocking->n + piece.columns.first;
  int64_t pieces = blocking->k / layout->period * layout->cuts;
  netc_range part = netc_share(pieces, 1, product / blocking->batches, blocking->parts);
  for (int64_t index = 0; index < part.count; index++) {
    piece.depth = depth_of_piece(layout, part.first + index);
    piece.adds = index > 0;
    blocking->pack(blocking, &piece, scratch);
    blocking->multiply(blocking, &piece);
  }
}

void netc_multiply_blocks(const netc_run *run, const netc_blocking *blocking) {
  int64_t results = blocking->batches * blocking->m * blocking->n;
  int threads = netc_threads_for(run, 2 * results * blocking->k);
  Layout layout = {.blocking = blocking};
  cut_depth(&layout);
  cut_result(&layout, threads);
  netc_parallel(run, threads, count_tasks(&layout), multiply_share, &layout);
  if (blocking->parts > 1)
    netc_add_parts(run, blocking->partials, blocking->parts, results, blocking->c);
}

// A tile of a transposed matrix takes a few elements from each of many cache lines, which are likely to
// share a few sets. This copies a band of rows to [depth, BAND_ROWS], whose lines do not.
static netc_matrix copy_band(netc_real *band, netc_matrix a, int64_t rows, int64_t depth) {
  for (int64_t k = 0; k < depth; k++)
    for (int64_t row = 0; row < rows; row += NETC_LANES)
      netc_put_vector(band + k * BAND_ROWS + row, netc_lanes_at(a.start + k * a.column + row, rows - row));
  return (netc_matrix){band, 1, BAND_ROWS};
}

void netc_multiply_piece(const netc_blocking *blocking, const netc_piece *piece, netc_matrix a) {
  netc_block block = {.b = piece->b,
                      .c_row = blocking->n,
                      .columns = piece->columns.count,
                      .depth = piece->depth.count,
                      .adds = piece->adds};
  for (int64_t row = 0; row < piece->rows.count; row += BAND_ROWS) {
    block.rows = netc_lesser(BAND_ROWS, piece->rows.count - row);
    block.c = piece->c + row * blocking->n;
    block.a = a;
    block.a.start += (piece->rows.first + row) * a.row + piece->depth.first * a.column;
    if (a.row == 1 && a.column > BAND_ROWS)
      block.a = copy_band(piece->scratch, block.a, block.rows, block.depth);
    netc_multiply_block(&block);
  }
}

typedef struct {
  const netc_real *partials;
  netc_real *sums;
  int64_t parts, count;
} Parts;

static void add_chunk(const void *context, int64_t chunk, netc_real *scratch) {
  (void)scratch;
  const Parts *parts = context;
  int64_t first = chunk * SUM_CHUNK, count = netc_lesser(SUM_CHUNK, parts->count - first);
  netc_real *restrict sums = parts->sums + first;
  for (int64_t at = 0; at < count; at++)
    sums[at] = parts->partials[first + at];
  for (int64_t part = 1; part < parts->parts; part++)
    for (int64_t at = 0; at < count; at++)
      sums[at] += parts->partials[part * parts->count + first + at];
}

void netc_add_parts(const netc_run *run, const netc_real *partials, int64_t parts, int64_t count,
                    netc_real *sums) {
  Parts context = {partials, sums, parts, count};
  netc_parallel(run, netc_threads_for(run, 16 * parts * count), netc_pieces(count, SUM_CHUNK), add_chunk,
                &context);
}
