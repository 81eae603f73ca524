// A convolution with too few filters to fill the vectors. The taps along a line of the kernel become columns
// too: each pixel of x is multiplied by all of them, and a pixel of y adds up what its window has given.
#include "parallel.h"
#include "tile.h"
#include "windows.h"
#include "workspace.h"

#include <string.h>

enum {
  MOST_ELEMENTS = NETC_SCRATCH_BYTES / 2 / sizeof(double), // of the packed filters, and of a line's terms
  LEAST_PIXELS = 1024,                                     // to pay for packing the filters
  TASK_PIXELS = 4096,
  ADDING_COST = 4 // of a vector of terms, in multiplications
};

typedef struct {
  const netc_windows *windows;
  int64_t columns;       // the taps of a line, by the filters
  int64_t lines, shares; // of y, for one set of filters
} Thin;

bool netc_is_thin(const netc_convolution *conv) {
  int64_t width = netc_round_up(conv->kernel[2] * conv->filters, NETC_WIDEST_VECTOR);
  int64_t depth = conv->kernel[0] * conv->kernel[1] * conv->channels;
  int64_t padded = conv->out[2] * conv->kernel[2] * netc_round_up(conv->filters, NETC_WIDEST_VECTOR);
  int64_t cost = conv->in[2] * width * depth + ADDING_COST * padded;
  return conv->groups == 1 && conv->channels >= 8 && conv->in[2] >= NETC_TILE_ROWS &&
         10 * cost < 7 * padded * depth && netc_greater(depth, conv->in[2]) * width <= MOST_ELEMENTS &&
         conv->rows / netc_filter_sets(conv) * netc_volume(conv->out) >= LEAST_PIXELS;
}

// Gives each line of the kernel a packed [channels, columns].
static void pack_lines(netc_real *packed, const Thin *thin, int64_t set) {
  const netc_convolution *conv = &thin->windows->conv;
  int64_t size = netc_packed_size(conv->channels, thin->columns);
  for (int64_t tap = 0; tap < netc_volume(conv->kernel); tap += conv->kernel[2], packed += size) {
    memset(packed, 0, size * sizeof *packed);
    for (int64_t column = 0; column < thin->columns; column++) {
      netc_tap_weights w =
          netc_weights_at(thin->windows, set, column % conv->filters, tap + column / conv->filters);
      netc_real *to = packed + netc_packed_index(conv->channels, thin->columns, 0, column);
      int64_t width = netc_panel_width(thin->columns, column);
      for (int64_t channel = 0; channel < conv->channels; channel++)
        to[channel * width] = w.start[channel * w.step];
    }
  }
}

// Fills terms[pixels of a line of x, columns] for the line of y whose first window has this corner.
static void multiply_line(netc_real *terms, const Thin *thin, const netc_real *packed, netc_pixel corner) {
  const netc_convolution *conv = &thin->windows->conv;
  int64_t width = netc_round_up(thin->columns, NETC_LANES);
  netc_block block = {.b = packed,
                      .c = terms,
                      .c_row = width,
                      .rows = conv->in[2],
                      .columns = width,
                      .depth = conv->channels};
  corner.at[2] = 0;
  for (netc_pixel tap = {0}; !tap.row; netc_advance_pixel(&tap, conv->kernel, conv->kernel[2])) {
    netc_pixel shift = netc_tap_shift(conv, tap);
    if (netc_line_is_inside(conv, corner, shift)) {
      block.a =
          (netc_matrix){thin->windows->x + (netc_pixel_offset(conv, corner) + netc_pixel_offset(conv, shift)),
                        conv->channels, 1};
      netc_multiply_block(&block);
      block.adds = true;
    }
    block.b += netc_packed_size(conv->channels, thin->columns);
  }
  if (!block.adds)
    memset(terms, 0, conv->in[2] * width * sizeof *terms);
}

static void add_terms(netc_real *y, const Thin *thin, const netc_real *terms) {
  const netc_convolution conv = thin->windows->conv;
  const int64_t width = netc_round_up(thin->columns, NETC_LANES), y_step = thin->windows->y_pixel[2];
  for (int64_t filter = 0; filter < conv.filters; filter += NETC_LANES)
    for (int64_t pixel = 0; pixel < conv.out[2]; pixel++) {
      netc_vector sum = {0};
      int64_t at = pixel * conv.stride[2] - conv.pad[2];
      for (int64_t tap = 0; tap < conv.kernel[2]; tap++, at += conv.dilation[2])
        if ((uint64_t)at < (uint64_t)conv.in[2])
          sum += netc_lanes_at(terms + at * width + tap * conv.filters + filter, conv.filters - filter);
      netc_put_lanes(y + pixel * y_step + filter, sum, conv.filters - filter);
    }
}

static void convolve_lines(const void *context, int64_t task, netc_real *scratch) {
  const Thin *thin = context;
  const netc_windows *windows = thin->windows;
  const netc_convolution *conv = &windows->conv;
  netc_real *terms = scratch + MOST_ELEMENTS;
  int64_t set = task / thin->shares;
  netc_range lines = netc_share(thin->lines, 1, task % thin->shares, thin->shares);
  pack_lines(scratch, thin, set);
  for (int64_t line = lines.first; line < netc_end(lines); line++) {
    netc_range pixels = {(set * thin->lines + line) * conv->out[2], conv->out[2]};
    netc_pixel first = netc_pixel_at(conv->out, pixels.first);
    multiply_line(terms, thin, scratch, netc_window_corner(conv, first));
    add_terms(windows->y + netc_result_offset(windows, first), thin, terms);
    netc_finish(windows->fusion.epilogue, pixels, (netc_range){0, conv->filters});
  }
}

void netc_convolve_thin(const netc_run *run, const netc_windows *windows) {
  const netc_convolution *conv = &windows->conv;
  int64_t sets = netc_filter_sets(conv), lines = conv->rows / sets * conv->out[0] * conv->out[1];
  int threads = netc_threads_for(run, 2 * conv->rows * netc_volume(conv->out) * netc_filter_size(conv));
  Thin thin = {windows, conv->kernel[2] * conv->filters, lines,
               netc_lesser(netc_pieces(lines * conv->out[2], TASK_PIXELS), lines)};
  while (netc_loads_are_uneven(sets * thin.shares, threads) && thin.shares < lines)
    thin.shares++;
  netc_parallel(run, threads, sets * thin.shares, convolve_lines, &thin);
}
