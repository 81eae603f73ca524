// dw[filters, taps and channels] = dy^T[filters, pixels] windows[pixels, taps and channels]. The windows are
// gathered a piece at a time, as they are packed.
#include <string.h>

#include "blocks.h"
#include "windows.h"
#include "workspace.h"

typedef struct {
  netc_blocking blocking;
  const netc_convolution *conv;
  const netc_real *x, *dy;
} Gradient;

// Some elements of a window that are contiguous in x, and go to one panel: a part of a tap, or of a line of
// taps where those touch.
typedef struct {
  netc_pixel shift; // of its line; along that it is `skipped` elements from the window's corner
  int64_t skipped, length, width;
} Strip;

NETC_INLINE void copy_vectors(netc_real *to, int64_t width, const netc_real *from, int64_t step,
                              int64_t count, int64_t lanes) {
  for (int64_t pixel = 0; pixel < count; pixel++)
    netc_put_lanes(to + pixel * width, netc_lanes_at(from + pixel * step, lanes), lanes);
}

static void copy_pixels(netc_real *to, int64_t width, const netc_real *from, int64_t step, int64_t count,
                        int64_t length) {
  if (length == NETC_PANEL) {
    for (int64_t pixel = 0; pixel < count; pixel++)
      memcpy(to + pixel * NETC_PANEL, from + pixel * step, NETC_PANEL * sizeof *to);
    return;
  }
  int64_t at = 0;
  for (; at + NETC_LANES <= length; at += NETC_LANES)
    copy_vectors(to + at, width, from + at, step, count, NETC_LANES);
  if (at < length)
    copy_vectors(to + at, width, from + at, step, count, length - at);
}

// Gathers the strip for `count` output pixels of one line.
static void gather_line(netc_real *to, const Gradient *gradient, const Strip *strip, netc_pixel corner,
                        int64_t count) {
  static const netc_real zeros[NETC_PANEL];
  const netc_convolution *conv = gradient->conv;
  if (!netc_line_is_inside(conv, corner, strip->shift)) {
    copy_pixels(to, strip->width, zeros, 0, count, strip->length);
    return;
  }
  int64_t step = conv->stride[2] * conv->channels, size = conv->in[2] * conv->channels;
  int64_t start = corner.at[2] * conv->channels + strip->skipped;
  corner.at[2] = 0;
  const netc_real *line =
      gradient->x + (netc_pixel_offset(conv, corner) + netc_pixel_offset(conv, strip->shift));
  for (int64_t done; count > 0; count -= done, start += done * step, to += done * strip->width) {
    netc_range inside = netc_inside(start, strip->length, size);
    bool is_whole = inside.count == strip->length;
    done = is_whole ? netc_lesser(count, (size - strip->length - start) / step + 1) : 1;
    if (!is_whole)
      copy_pixels(to, strip->width, zeros, 0, 1, strip->length);
    if (inside.count)
      copy_pixels(to + inside.first, strip->width, line + (start + inside.first), step, done, inside.count);
  }
}

static Strip strip_from(const netc_convolution *conv, const netc_piece *piece, int64_t column) {
  int64_t channels = conv->channels / conv->groups, element = piece->columns.first + column;
  int64_t run = netc_window_run(conv);
  Strip strip = {.shift = netc_tap_shift(conv, netc_pixel_at(conv->kernel, element / channels)),
                 .length = netc_lesser(run - element % run, NETC_PANEL - column % NETC_PANEL),
                 .width = netc_panel_width(piece->columns.count, column)};
  strip.skipped =
      strip.shift.at[2] * conv->channels + piece->batch % conv->groups * channels + element % channels;
  strip.shift.at[2] = 0;
  return strip;
}

static void pack_windows(const netc_blocking *blocking, const netc_piece *piece, netc_real *packed) {
  const Gradient *gradient = (const Gradient *)blocking;
  const netc_convolution *conv = gradient->conv;
  int64_t depth = piece->depth.count, columns = piece->columns.count;
  netc_pixel first = netc_pixel_at(conv->out, piece->batch / conv->groups * blocking->k + piece->depth.first);
  for (int64_t k = 0; columns % NETC_LANES && k < depth; k++)
    netc_put_vector(packed + netc_packed_index(depth, columns, k, columns - columns % NETC_LANES),
                    netc_splat(0));
  Strip strip;
  for (int64_t column = 0; column < columns; column += strip.length) {
    strip = strip_from(conv, piece, column);
    netc_real *to = packed + netc_packed_index(depth, columns, 0, column);
    netc_pixel pixel = first;
    for (int64_t k = 0, count; k < depth; k += count, netc_advance_pixel(&pixel, conv->out, count)) {
      count = netc_lesser(conv->out[2] - pixel.at[2], depth - k);
      gather_line(to + k * strip.width, gradient, &strip, netc_window_corner(conv, pixel), count);
    }
  }
}

static void multiply(const netc_blocking *blocking, const netc_piece *piece) {
  const Gradient *gradient = (const Gradient *)blocking;
  int64_t groups = gradient->conv->groups, filters = gradient->conv->filters;
  const netc_real *dy =
      gradient->dy + piece->batch / groups * blocking->k * filters + piece->batch % groups * blocking->m;
  netc_multiply_piece(blocking, piece, (netc_matrix){dy, 1, filters});
}

void netc_conv_grad_filter(netc_run *run, const netc_convolution *conv, const netc_real *x,
                           const netc_real *dy, netc_real *dw, void *workspace) {
  int64_t sets = netc_filter_sets(conv), pixels = conv->rows / sets * netc_volume(conv->out);
  int64_t parts = netc_grad_filter_parts(conv);
  netc_real *partials = parts > 1 ? workspace : dw;
  if (netc_is_depthwise(conv))
    netc_grad_depthwise_filter(run, conv, x, dy, partials);
  if (netc_is_depthwise(conv) ||
      (netc_suits_winograd(conv) && netc_grad_filter_by_winograd(run, conv, x, dy, partials))) {
    if (parts > 1)
      netc_add_parts(run, workspace, parts, sets * netc_filter_size(conv), dw);
    return;
  }
  netc_blocking blocking = {.batches = sets * conv->groups,
                            .m = conv->filters / conv->groups,
                            .n = netc_filter_size(conv) / conv->filters,
                            .k = pixels,
                            .run = pixels,
                            .parts = parts,
                            .groups = 1,
                            .copies_a = netc_is_worth_copying(1, conv->filters),
                            .c = dw,
                            .partials = workspace,
                            .pack = pack_windows,
                            .multiply = multiply};
  Gradient gradient = {blocking, conv, x, dy};
  netc_multiply_blocks(run, &gradient.blocking);
}
