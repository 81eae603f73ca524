// The depth of the product is every tap's channels. It is read in runs that are contiguous in x.
#include "windows.h"

#include <string.h>

#include "direct.h"
#include "workspace.h"

// The runs of one piece.
typedef struct {
  const netc_convolution *conv;
  const netc_real *x; // at the group's first channel
  int64_t count, length;
  bool are_taps;   // whether none can cross the image's edge
  int64_t skipped; // elements of the run that come before the piece
  int64_t room[3]; // a window whose corner is from 0 up to here lies inside the image
  netc_pixel shifts[NETC_BLOCK_RUNS];
  int64_t offsets[NETC_BLOCK_RUNS];
  netc_real *zeros; // one run of them, and after that room for each run of a tile
} Runs;

netc_tap_weights netc_weights_at(const netc_windows *windows, int64_t row, int64_t filter, int64_t tap) {
  const netc_convolution *conv = &windows->conv;
  int64_t filters = conv->filters / conv->groups, channels = conv->channels / conv->groups;
  int64_t group = (conv->per_row ? row * conv->groups : 0) + filter / filters, column = filter % filters;
  if (!windows->fusion.packed)
    return (netc_tap_weights){windows->w + group * windows->w_group + column * windows->w_filter +
                                  netc_tap_offset(windows, tap),
                              windows->w_channel};
  int64_t depth = netc_volume(conv->kernel) * channels;
  return (netc_tap_weights){windows->w + netc_packed_count(group, depth, filters) +
                                netc_packed_index(depth, filters, tap * channels, column),
                            netc_panel_width(filters, column)};
}

static void pack_filters(const netc_blocking *blocking, const netc_piece *piece, netc_real *packed) {
  const netc_direct *direct = (const netc_direct *)blocking;
  const netc_windows *windows = &direct->windows;
  const netc_real *w =
      windows->w + piece->batch * windows->w_group + piece->columns.first * windows->w_filter;
  for (netc_range rows = {0}; rows.first < piece->depth.count; rows.first += rows.count) {
    int64_t k = piece->depth.first + rows.first, channel = k % direct->channels;
    netc_matrix b = {w + netc_tap_offset(windows, k / direct->channels) + channel * windows->w_channel,
                     windows->w_channel, windows->w_filter};
    rows.count = piece->depth.count - rows.first;
    if (windows->w_channel != 1)
      rows.count = netc_lesser(rows.count, direct->channels - channel);
    netc_pack(packed, piece->depth.count, piece->columns.count, rows, b);
  }
}

static void describe_runs(Runs *runs, const netc_direct *direct, const netc_piece *piece) {
  const netc_convolution *conv = runs->conv = &direct->windows.conv;
  int64_t run = direct->blocking.run;
  runs->x = direct->windows.x + piece->batch % conv->groups * direct->channels;
  runs->length = netc_lesser(run, piece->depth.count);
  runs->count = piece->depth.count / runs->length;
  runs->are_taps = run == direct->channels;
  runs->skipped = piece->depth.first % run;
  for (int axis = 0; axis < 3; axis++)
    runs->room[axis] = netc_greater(conv->in[axis] - (conv->kernel[axis] - 1) * conv->dilation[axis], 0);
  int64_t run_taps = run / direct->channels;
  netc_pixel tap = netc_pixel_at(conv->kernel, piece->depth.first / run * run_taps);
  for (int64_t index = 0; index < runs->count; index++, netc_advance_pixel(&tap, conv->kernel, run_taps)) {
    runs->shifts[index] = netc_tap_shift(conv, tap);
    runs->offsets[index] = netc_pixel_offset(conv, runs->shifts[index]) + runs->skipped;
  }
  runs->zeros = memset(piece->scratch, 0, runs->length * sizeof *runs->zeros);
}

// A run that crosses the image's edge is put together in `spare`.
static const netc_real *find_edge_run(const Runs *runs, netc_pixel corner, int64_t index, netc_real *spare) {
  const netc_convolution *conv = runs->conv;
  int64_t start = (corner.at[2] + runs->shifts[index].at[2]) * conv->channels + runs->skipped;
  int64_t first = netc_greater(-start, 0),
          end = netc_lesser(conv->in[2] * conv->channels - start, runs->length);
  if (first >= end || !netc_line_is_inside(conv, corner, runs->shifts[index]))
    return runs->zeros;
  const netc_real *inside = runs->x + (netc_pixel_offset(conv, corner) + runs->offsets[index] + first);
  if (end - first == runs->length)
    return inside;
  memset(spare, 0, runs->length * sizeof *spare);
  memcpy(spare + first, inside, (end - first) * sizeof *spare);
  return spare;
}

static void find_runs(const Runs *restrict runs, netc_pixel corner, netc_tile_rows *a, int64_t row) {
  bool inside = true;
  NETC_UNROLLED (int axis = 0; axis < 3; axis++)
    inside &= (uint64_t)corner.at[axis] < (uint64_t)runs->room[axis];
  int64_t offset = netc_pixel_offset(runs->conv, corner);
  if (inside) {
    const netc_real *window = runs->x + offset;
    for (int64_t index = 0; index < runs->count; index++)
      a[index][row] = window + runs->offsets[index];
    return;
  }
  for (int64_t index = 0; runs->are_taps && index < runs->count; index++) {
    bool present = netc_tap_is_inside(runs->conv, corner, runs->shifts[index]);
    a[index][row] = present ? runs->x + (offset + runs->offsets[index]) : runs->zeros;
  }
  for (int64_t index = 0; !runs->are_taps && index < runs->count; index++)
    a[index][row] =
        find_edge_run(runs, corner, index, runs->zeros + (1 + row * runs->count + index) * runs->length);
}

// Gathers output pixels into tiles.
typedef struct {
  const netc_direct *direct;
  Runs runs;
  netc_real *y; // at the piece's first column
  netc_tile tile;
} Tiler;

static void add_pixel(Tiler *tiler, netc_tile *tile, netc_pixel pixel) {
  const netc_windows *windows = &tiler->direct->windows;
  find_runs(&tiler->runs, netc_window_corner(&windows->conv, pixel), tile->a, tile->rows);
  tile->c[tile->rows++] = tiler->y + netc_result_offset(windows, pixel);
}

static void run_tile(Tiler *tiler, netc_tile *tile) {
  tile->turn = tiler->tile.turn;
  netc_multiply_tile(tile);
  tiler->tile.turn += tile->repeats;
  tile->rows = 0;
}

// These pixels share a tile with whichever come next.
static void add_loose_pixels(Tiler *tiler, netc_pixel pixel, int64_t count) {
  for (; count > 0; count--, pixel.at[2]++) {
    add_pixel(tiler, &tiler->tile, pixel);
    if (tiler->tile.rows == NETC_TILE_ROWS)
      run_tile(tiler, &tiler->tile);
  }
}

// Away from the edges, each tile of a line is the one before, moved along.
static void multiply_line(Tiler *tiler, netc_pixel pixel, int64_t count) {
  const netc_convolution *conv = tiler->runs.conv;
  netc_pixel corner = netc_window_corner(conv, pixel);
  netc_range inner = {0, 0};
  if ((uint64_t)corner.at[0] < (uint64_t)tiler->runs.room[0] &&
      (uint64_t)corner.at[1] < (uint64_t)tiler->runs.room[1])
    inner = netc_pixels_inside(conv, corner.at[2], count, (conv->kernel[2] - 1) * conv->dilation[2] + 1);
  inner.count -= inner.count % NETC_TILE_ROWS;
  add_loose_pixels(tiler, pixel, inner.first);
  pixel.at[2] += inner.first;
  if (inner.count) {
    netc_tile_rows a[NETC_BLOCK_RUNS];
    netc_tile tile = tiler->tile;
    tile.a = a;
    tile.repeats = inner.count / NETC_TILE_ROWS;
    for (tile.rows = 0; tile.rows < NETC_TILE_ROWS; pixel.at[2]++)
      add_pixel(tiler, &tile, pixel);
    run_tile(tiler, &tile);
    pixel.at[2] += inner.count - NETC_TILE_ROWS;
  }
  add_loose_pixels(tiler, pixel, count - netc_end(inner));
}

static void multiply_windows(const netc_blocking *blocking, const netc_piece *piece) {
  Tiler tiler;
  tiler.direct = (const netc_direct *)blocking;
  const netc_windows *windows = &tiler.direct->windows;
  const netc_convolution *conv = &windows->conv;
  describe_runs(&tiler.runs, tiler.direct, piece);
  tiler.y = windows->y + piece->batch % blocking->groups * blocking->n + piece->columns.first;
  netc_tile_rows a[NETC_BLOCK_RUNS];
  tiler.tile = (netc_tile){.a = a,
                           .runs = tiler.runs.count,
                           .run = tiler.runs.length,
                           .a_step = 1,
                           .chain = piece->depth.count,
                           .b = piece->b,
                           .columns = piece->columns.count,
                           .repeats = 1,
                           .a_repeat = NETC_TILE_ROWS * conv->stride[2] * conv->channels,
                           .c_repeat = NETC_TILE_ROWS * windows->y_pixel[2],
                           .adds = piece->adds};
  netc_pixel pixel =
      netc_pixel_at(conv->out, piece->batch / blocking->groups * blocking->m + piece->rows.first);
  for (int64_t left = piece->rows.count, count; left > 0; left -= count) {
    count = netc_lesser(left, conv->out[2] - pixel.at[2]);
    multiply_line(&tiler, pixel, count);
    netc_advance_pixel(&pixel, conv->out, count);
  }
  if (tiler.tile.rows)
    run_tile(&tiler, &tiler.tile);
}

// Whether each pixel only meets itself, so that x and y are matrices.
static bool is_pointwise(const netc_windows *windows) {
  const netc_convolution *conv = &windows->conv;
  int64_t dense[3];
  netc_dense_strides(dense, conv->out, conv->filters);
  for (int axis = 0; axis < 3; axis++)
    if (conv->kernel[axis] != 1 || conv->stride[axis] != 1 || conv->pad[axis] ||
        conv->in[axis] != conv->out[axis] || windows->y_pixel[axis] != dense[axis])
      return false;
  return conv->groups == 1 && windows->y_row == dense[0] * conv->out[0];
}

static void multiply_pixels(const netc_blocking *blocking, const netc_piece *piece) {
  const netc_real *x = ((const netc_direct *)blocking)->windows.x + piece->batch * blocking->m * blocking->k;
  netc_multiply_piece(blocking, piece, (netc_matrix){x, blocking->k, 1});
}

static netc_direct describe(const netc_windows *windows) {
  const netc_convolution *conv = &windows->conv;
  int64_t channels = conv->channels / conv->groups, sets = netc_filter_sets(conv);
  int64_t groups = netc_product_groups(conv);
  bool depthwise = netc_is_depthwise(conv);
  netc_blocking blocking = {.batches = sets * groups,
                            .m = conv->rows / sets * netc_volume(conv->out),
                            .n = conv->filters / groups,
                            .k = netc_volume(conv->kernel) * channels,
                            .run = netc_window_run(conv),
                            .parts = 1,
                            .groups = groups,
                            .packed = windows->fusion.packed ? windows->w : NULL,
                            .epilogue = windows->fusion.epilogue,
                            .pack = depthwise ? netc_pack_depthwise : pack_filters,
                            .multiply = depthwise ? netc_multiply_depthwise : multiply_windows};
  return (netc_direct){blocking, *windows, channels};
}

static void mend_and_finish(const void *windows, netc_range pixels, netc_range filters) {
  netc_mend(windows, pixels, filters);
  netc_finish(((const netc_windows *)windows)->fusion.epilogue, pixels, filters);
}

void netc_convolve_windows(const netc_run *run, const netc_windows *windows) {
  if (!windows->fusion.joined && netc_is_thin(&windows->conv)) {
    netc_convolve_thin(run, windows);
    return;
  }
  netc_direct direct = describe(windows);
  if (windows->fusion.joined)
    direct.blocking.epilogue = (netc_epilogue){mend_and_finish, windows};
  if (is_pointwise(windows)) {
    direct.blocking.c = windows->y;
    direct.blocking.multiply = multiply_pixels;
  }
  netc_multiply_blocks(run, &direct.blocking);
}

void netc_pack_windows(const netc_run *run, const netc_windows *windows, netc_real *packed) {
  netc_direct direct = describe(windows);
  netc_pack_blocks(run, &direct.blocking, packed);
}
