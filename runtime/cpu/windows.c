// The depth of the product is every tap's channels. It is read in runs that are contiguous in x: a whole line
// of the kernel where the taps touch, and else one tap.
#include "windows.h"

#include <string.h>

#include "blocks.h"
#include "workspace.h"

typedef struct {
  netc_blocking blocking;
  const netc_windows *windows;
  int64_t channels; // of a group
} Direct;

// The runs of one piece.
typedef struct {
  const netc_convolution *conv;
  const netc_real *x; // at the group's first channel
  int64_t count, length;
  int64_t skipped; // elements of the run that come before the piece
  int64_t room[3]; // a window whose corner is from 0 up to here lies inside the image
  netc_pixel shifts[NETC_BLOCK_RUNS];
  int64_t offsets[NETC_BLOCK_RUNS];
  netc_real *zeros; // one run of them, and after that room for each run of a tile
} Runs;

static void pack_filters(const netc_blocking *blocking, const netc_piece *piece, netc_real *packed) {
  const Direct *direct = (const Direct *)blocking;
  const netc_windows *windows = direct->windows;
  const netc_real *w =
      windows->w + piece->batch * windows->w_group + piece->columns.first * windows->w_filter;
  for (netc_range rows = {0}; rows.first < piece->depth.count; rows.first += rows.count) {
    int64_t k = piece->depth.first + rows.first, channel = k % direct->channels;
    netc_pixel tap = netc_pixel_at(windows->conv.kernel, k / direct->channels);
    netc_matrix b = {w + channel * windows->w_channel, windows->w_channel, windows->w_filter};
    for (int axis = 0; axis < 3; axis++)
      b.start += tap.at[axis] * windows->w_tap[axis];
    rows.count = piece->depth.count - rows.first;
    if (windows->w_channel != 1)
      rows.count = netc_lesser(rows.count, direct->channels - channel);
    netc_pack(packed, piece->depth.count, piece->columns.count, rows, b);
  }
}

static void describe_runs(Runs *runs, const Direct *direct, const netc_piece *piece) {
  const netc_convolution *conv = runs->conv = &direct->windows->conv;
  int64_t run = direct->blocking.run;
  runs->x = direct->windows->x + piece->batch % conv->groups * direct->channels;
  runs->length = netc_lesser(run, piece->depth.count);
  runs->count = piece->depth.count / runs->length;
  runs->skipped = piece->depth.first % run;
  for (int axis = 0; axis < 3; axis++)
    runs->room[axis] = netc_greater(conv->in[axis] - (conv->kernel[axis] - 1) * conv->dilation[axis], 0);
  for (int64_t index = 0; index < runs->count; index++) {
    runs->shifts[index] = netc_tap_shift(conv, (piece->depth.first / run + index) * run / direct->channels);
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

static void find_runs(const Runs *runs, netc_pixel corner, netc_tile_rows *a, int64_t row) {
  bool inside = true;
  for (int axis = 0; axis < 3; axis++)
    inside &= (uint64_t)corner.at[axis] < (uint64_t)runs->room[axis];
  if (inside) {
    const netc_real *window = runs->x + netc_pixel_offset(runs->conv, corner);
    for (int64_t index = 0; index < runs->count; index++)
      a[index][row] = window + runs->offsets[index];
    return;
  }
  for (int64_t index = 0; index < runs->count; index++)
    a[index][row] =
        find_edge_run(runs, corner, index, runs->zeros + (1 + row * runs->count + index) * runs->length);
}

static void multiply_windows(const netc_blocking *blocking, const netc_piece *piece) {
  const netc_windows *windows = ((const Direct *)blocking)->windows;
  const netc_convolution *conv = &windows->conv;
  Runs runs;
  describe_runs(&runs, (const Direct *)blocking, piece);
  netc_tile_rows a[NETC_BLOCK_RUNS];
  netc_tile tile = {.a = a,
                    .runs = runs.count,
                    .run = runs.length,
                    .a_step = 1,
                    .b = piece->b,
                    .columns = piece->columns.count,
                    .adds = piece->adds};
  netc_real *y = windows->y + piece->batch % conv->groups * blocking->n + piece->columns.first;
  netc_pixel pixel = netc_pixel_at(conv->out, piece->batch / conv->groups * blocking->m + piece->rows.first);
  for (int64_t left = piece->rows.count; left > 0; left -= tile.rows) {
    netc_choose_tiles(&tile, left);
    tile.repeats = 1;
    for (int64_t row = 0; row < tile.rows; row++, netc_advance_pixel(&pixel, conv->out, 1)) {
      find_runs(&runs, netc_window_corner(conv, pixel), a, row);
      tile.c[row] = y + pixel.row * windows->y_row + pixel.at[0] * windows->y_pixel[0] +
                    pixel.at[1] * windows->y_pixel[1] + pixel.at[2] * windows->y_pixel[2];
    }
    netc_multiply_tile(&tile);
  }
}

void netc_convolve_windows(const netc_run *run, const netc_windows *windows) {
  const netc_convolution *conv = &windows->conv;
  int64_t channels = conv->channels / conv->groups, sets = netc_filter_sets(conv);
  bool taps_touch = conv->groups == 1 && conv->dilation[2] == 1;
  netc_blocking blocking = {.batches = sets * conv->groups,
                            .m = conv->rows / sets * netc_volume(conv->out),
                            .n = conv->filters / conv->groups,
                            .k = netc_volume(conv->kernel) * channels,
                            .run = taps_touch ? conv->kernel[2] * channels : channels,
                            .parts = 1,
                            .pack = pack_filters,
                            .multiply = multiply_windows};
  Direct direct = {blocking, windows, channels};
  netc_multiply_blocks(run, &direct.blocking);
}
