#include "blocks.h"

#include "workspace.h"

enum {
  PACKED_BYTES = 256 << 10,       // of b, to stay in level 2
  TASK_ROWS = 768,                // enough to pay for packing b
  BAND_ROWS = 8 * NETC_TILE_ROWS, // meet every panel of a piece before the next do
  BAND_RESULTS = 6 << 10,         // or more of them, until they have this many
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
  int64_t deepest =
      NETC_BLOCK_DEPTH / (layout->blocking->copies_a ? 2 : 1); // a wider piece copies less often
  if (run > deepest) {
    layout->period = run;
    layout->depth = netc_round_up(netc_even_size(run, deepest), 16);
  } else {
    layout->period = k;
    layout->depth = run * netc_even_size(k / run, netc_lesser(deepest / run, NETC_BLOCK_RUNS));
  }
  layout->cuts = netc_pieces(layout->period, layout->depth);
}

static int64_t count_pieces(const Layout *layout) {
  return layout->blocking->k / layout->period * layout->cuts;
}

static int64_t count_tasks(const Layout *layout) {
  return layout->blocking->batches * layout->blocking->parts * layout->row_shares * layout->column_shares;
}

// Whether each thread should take all the columns of some rows. It then finds its rows in its own cache in
// the next layer, but must read all of b; and it has an equal load where the columns do not divide equally.
static bool prefers_rows(const Layout *layout, int threads) {
  const netc_blocking *blocking = layout->blocking;
  bool is_small = blocking->k * blocking->n * (int64_t)sizeof(netc_real) <= 4 * PACKED_BYTES;
  bool is_unequal = layout->column_shares > 1 && blocking->n % (layout->column_shares * NETC_PANEL) &&
                    blocking->n < 8 * threads * NETC_PANEL;
  if (blocking->batches > 1 || blocking->m < 4 * NETC_TILE_ROWS * threads)
    return false;
  return is_unequal || (blocking->packed && (is_small || blocking->m >= BAND_ROWS * threads));
}

// Cuts the longer side of c again and again, until the threads can have equal loads.
static void cut_result(Layout *layout, int threads) {
  int64_t m = layout->blocking->m, n = layout->blocking->n;
  int64_t tiles = netc_pieces(m, NETC_TILE_ROWS), panels = netc_pieces(n, NETC_PANEL);
  int64_t panel_bytes = layout->depth * NETC_PANEL * (int64_t)sizeof(netc_real);
  layout->row_shares = netc_pieces(m, TASK_ROWS);
  layout->column_shares = netc_pieces(panels, netc_greater(PACKED_BYTES / panel_bytes, 1));
  if (layout->blocking->packed && count_pieces(layout) > 1)
    layout->column_shares = panels; // only within one panel is a piece of the whole b contiguous
  if (prefers_rows(layout, threads))
    layout->row_shares = netc_lesser(netc_round_up(layout->row_shares, threads), tiles);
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

// Where a panel starts, in what netc_pack_blocks writes.
static int64_t panel_offset(const netc_blocking *blocking, int64_t batch, int64_t column) {
  return netc_packed_count(batch, blocking->k, blocking->n) + column * blocking->k;
}

static void multiply_in_bands(const netc_blocking *blocking, netc_piece piece, bool finishes) {
  int64_t end = netc_end(piece.rows);
  int64_t height = BAND_ROWS * netc_greater(BAND_RESULTS / BAND_ROWS / piece.columns.count, 1);
  int64_t first_row = piece.batch / blocking->groups * blocking->m;
  netc_range columns = {piece.batch % blocking->groups * blocking->n + piece.columns.first,
                        piece.columns.count};
  for (; piece.rows.first < end; piece.rows.first += piece.rows.count) {
    piece.rows.count = end - piece.rows.first < height + height / 2 ? end - piece.rows.first : height;
    blocking->multiply(blocking, &piece);
    if (finishes)
      netc_finish(blocking->epilogue, (netc_range){first_row + piece.rows.first, piece.rows.count}, columns);
    if (piece.c)
      piece.c += piece.rows.count * blocking->n;
  }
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
  netc_range part = netc_share(count_pieces(layout), 1, product / blocking->batches, blocking->parts);
  for (int64_t index = 0; index < part.count; index++) {
    piece.depth = depth_of_piece(layout, part.first + index);
    piece.adds = index > 0;
    if (blocking->packed)
      piece.b = blocking->packed + panel_offset(blocking, piece.batch, piece.columns.first) +
                piece.depth.first * netc_panel_width(blocking->n, piece.columns.first);
    else
      blocking->pack(blocking, &piece, scratch);
    multiply_in_bands(blocking, piece, blocking->parts == 1 && index + 1 == part.count);
  }
}

void netc_multiply_blocks(const netc_run *run, const netc_blocking *blocking) {
  int64_t results = blocking->batches * blocking->m * blocking->n;
  int threads =
      netc_threads_for(run, 2 * blocking->batches * (blocking->m + 8) *
                                netc_round_up(blocking->n, NETC_WIDEST_VECTOR) * (blocking->k + 16));
  Layout layout = {.blocking = blocking};
  cut_depth(&layout);
  cut_result(&layout, threads);
  netc_parallel(run, threads, count_tasks(&layout), multiply_share, &layout);
  if (blocking->parts > 1) {
    netc_add_parts(run, blocking->partials, blocking->parts, results, blocking->c);
    netc_finish_all(run, blocking->epilogue, blocking->batches * blocking->m, blocking->n);
  }
}

typedef struct {
  const netc_blocking *blocking;
  netc_real *packed;
} Packing;

static void pack_panel(const void *context, int64_t task, netc_real *scratch) {
  (void)scratch;
  const Packing *packing = context;
  const netc_blocking *blocking = packing->blocking;
  int64_t panels = netc_pieces(blocking->n, NETC_PANEL);
  netc_piece piece = {.batch = task / panels,
                      .columns = netc_share(blocking->n, NETC_PANEL, task % panels, panels),
                      .depth = {0, blocking->k}};
  blocking->pack(blocking, &piece,
                 packing->packed + panel_offset(blocking, piece.batch, piece.columns.first));
}

void netc_pack_blocks(const netc_run *run, const netc_blocking *blocking, netc_real *packed) {
  netc_parallel(run, netc_threads_for(run, 16 * blocking->batches * blocking->k * blocking->n),
                blocking->batches * netc_pieces(blocking->n, NETC_PANEL), pack_panel,
                &(Packing){blocking, packed});
}

typedef struct {
  netc_epilogue epilogue;
  int64_t rows, columns, bands;
} Finishing;

static void finish_band(const void *context, int64_t band, netc_real *scratch) {
  (void)scratch;
  const Finishing *finishing = context;
  netc_finish(finishing->epilogue, netc_share(finishing->rows, 1, band, finishing->bands),
              (netc_range){0, finishing->columns});
}

void netc_finish_all(const netc_run *run, netc_epilogue epilogue, int64_t rows, int64_t columns) {
  Finishing finishing = {epilogue, rows, columns,
                         netc_lesser(netc_pieces(rows * columns, BAND_RESULTS), rows)};
  if (epilogue.apply)
    netc_parallel(run, netc_threads_for(run, 32 * rows * columns), finishing.bands, finish_band, &finishing);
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
  bool copies = blocking->copies_a;
  for (int64_t row = 0; row < piece->rows.count; row += block.rows) {
    block.rows = copies ? netc_lesser(BAND_ROWS, piece->rows.count - row) : piece->rows.count;
    block.c = piece->c + row * blocking->n;
    block.a = a;
    block.a.start += (piece->rows.first + row) * a.row + piece->depth.first * a.column;
    if (copies)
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
