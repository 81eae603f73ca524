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

// Some channels of one tap, which go to one panel.
typedef struct {
  const netc_real *x; // at the first of them
  netc_pixel shift;
  int64_t channels, width;
} Strip;

static void copy_pixels(netc_real *to, const Strip *strip, const netc_real *from, int64_t step,
                        int64_t count) {
  int64_t width = strip->width, last = strip->channels - NETC_LANES;
  if (last < 0) {
    for (int64_t channel = 0; channel < strip->channels; channel++)
      for (int64_t pixel = 0; pixel < count; pixel++)
        to[pixel * width + channel] = from[pixel * step + channel];
    return;
  }
  for (int64_t pixel = 0; pixel < count; pixel++, to += width, from += step)
    NETC_UNROLLED (int64_t channel = 0; channel < NETC_PANEL; channel += NETC_LANES)
      netc_put_vector(to + netc_lesser(channel, last), netc_vector_at(from + netc_lesser(channel, last)));
}

// Gathers the strip for `count` output pixels of one line.
static void gather_line(netc_real *to, const netc_convolution *conv, const Strip *strip, netc_pixel corner,
                        int64_t count) {
  static const netc_real zeros[NETC_PANEL];
  netc_range inside = netc_pixels_inside(conv, corner.at[2] + strip->shift.at[2], count, 1);
  int64_t first = inside.first, end = netc_end(inside);
  if (!inside.count || !netc_line_is_inside(conv, corner, strip->shift)) {
    copy_pixels(to, strip, zeros, 0, count);
    return;
  }
  int64_t step = conv->stride[2] * conv->channels;
  int64_t offset = netc_pixel_offset(conv, corner) + netc_pixel_offset(conv, strip->shift) + first * step;
  copy_pixels(to, strip, zeros, 0, first);
  copy_pixels(to + first * strip->width, strip, strip->x + offset, step, end - first);
  copy_pixels(to + end * strip->width, strip, zeros, 0, count - end);
}

static void pack_windows(const netc_blocking *blocking, const netc_piece *piece, netc_real *packed) {
  const Gradient *gradient = (const Gradient *)blocking;
  const netc_convolution *conv = gradient->conv;
  int64_t channels = conv->channels / conv->groups, depth = piece->depth.count,
          columns = piece->columns.count;
  netc_pixel first = netc_pixel_at(conv->out, piece->batch / conv->groups * blocking->k + piece->depth.first);
  if (columns % NETC_LANES) {
    int64_t last_panel = columns / NETC_PANEL * NETC_PANEL * depth;
    memset(packed + last_panel, 0, (netc_packed_size(depth, columns) - last_panel) * sizeof *packed);
  }
  Strip strip;
  for (int64_t column = 0; column < columns; column += strip.channels) {
    int64_t tap = (piece->columns.first + column) / channels,
            channel = (piece->columns.first + column) % channels;
    strip.x = gradient->x + piece->batch % conv->groups * channels + channel;
    strip.shift = netc_tap_shift(conv, netc_pixel_at(conv->kernel, tap));
    strip.channels = netc_lesser(channels - channel, NETC_PANEL - column % NETC_PANEL);
    strip.width = netc_panel_width(columns, column);
    netc_pixel pixel = first;
    for (int64_t k = 0, count; k < depth; k += count, netc_advance_pixel(&pixel, conv->out, count)) {
      count = netc_lesser(conv->out[2] - pixel.at[2], depth - k);
      gather_line(packed + netc_packed_index(depth, columns, k, column), conv, &strip,
                  netc_window_corner(conv, pixel), count);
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
  if (netc_suits_winograd(conv) || netc_is_depthwise(conv)) {
    (conv->groups > 1 ? netc_grad_depthwise_filter
                      : netc_grad_filter_by_winograd)(run, conv, x, dy, parts > 1 ? workspace : dw);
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
