// The gradient of depthwise filters. A task sums over some lines of dy, for a band of channels.
#include "blocks.h"
#include "windows.h"
#include "workspace.h"

#include <string.h>

enum { BAND = 2 * NETC_LANES, TAPS = 64 }; // those whose sums are kept at a time

typedef struct {
  const netc_convolution *conv;
  const netc_real *x, *dy;
  netc_real *dw; // one for each part
  int64_t parts;
} Gradient;

// The sum of x * dy along a line. Four chains keep the multipliers busy.
static netc_vector sum_along_line(const netc_real *x, int64_t x_step, const netc_real *dy, int64_t dy_step,
                                  int64_t count, int64_t lanes) {
  netc_vector sums[4] = {{0}};
  for (int64_t pixel = 0; pixel < count; pixel += 4)
    NETC_UNROLLED (int chain = 0; chain < 4; chain++)
      if (pixel + chain < count)
        sums[chain] = netc_multiply_add(netc_lanes_at(x + (pixel + chain) * x_step, lanes),
                                        netc_lanes_at(dy + (pixel + chain) * dy_step, lanes), sums[chain]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void sum_taps(const Gradient *gradient, netc_range lines, netc_range channels, netc_range taps,
                     netc_real sums[TAPS][BAND]) {
  const netc_convolution *conv = gradient->conv;
  netc_pixel shifts[TAPS];
  netc_range reached[TAPS];
  for (int64_t tap = 0; tap < taps.count; tap++) {
    shifts[tap] = netc_tap_shift(conv, netc_pixel_at(conv->kernel, taps.first + tap));
    reached[tap] = netc_pixels_inside(conv, shifts[tap].at[2] - conv->pad[2], conv->out[2], 1);
  }
  int64_t step = conv->stride[2] * conv->channels;
  netc_pixel pixel = netc_pixel_at(conv->out, lines.first * conv->out[2]);
  for (int64_t line = lines.first; line < netc_end(lines); line++) {
    netc_pixel corner = netc_window_corner(conv, pixel);
    for (int64_t tap = 0; tap < taps.count; tap++) {
      if (!reached[tap].count || !netc_line_is_inside(conv, corner, shifts[tap]))
        continue;
      int64_t x = netc_pixel_offset(conv, corner) + netc_pixel_offset(conv, shifts[tap]) +
                  reached[tap].first * step + channels.first;
      int64_t dy = (line * conv->out[2] + reached[tap].first) * conv->channels + channels.first;
      for (int64_t at = 0; at < channels.count; at += NETC_LANES)
        *(netc_vector *)&sums[tap][at] +=
            sum_along_line(gradient->x + x + at, step, gradient->dy + dy + at, conv->channels,
                           reached[tap].count, channels.count - at);
    }
    netc_advance_pixel(&pixel, conv->out, conv->out[2]);
  }
}

static void sum_share(const void *context, int64_t task, netc_real *scratch) {
  const Gradient *gradient = context;
  const netc_convolution *conv = gradient->conv;
  int64_t bands = netc_pieces(conv->channels, BAND), sets = netc_filter_sets(conv), result = task / bands;
  int64_t set_lines = conv->rows / sets * conv->out[0] * conv->out[1], all_taps = netc_volume(conv->kernel);
  netc_range channels = netc_share(conv->channels, BAND, task % bands, bands);
  netc_range lines = netc_share(set_lines, 1, result / sets, gradient->parts);
  lines.first += result % sets * set_lines;
  netc_real(*sums)[BAND] = (void *)scratch;
  netc_real *dw = gradient->dw + (result * conv->channels + channels.first) * all_taps;
  for (netc_range taps = {0}; taps.first < all_taps; taps.first += TAPS) {
    taps.count = netc_lesser(TAPS, all_taps - taps.first);
    memset(sums, 0, taps.count * sizeof *sums);
    sum_taps(gradient, lines, channels, taps, sums);
    for (int64_t channel = 0; channel < channels.count; channel++)
      for (int64_t tap = 0; tap < taps.count; tap++)
        dw[channel * all_taps + taps.first + tap] = sums[tap][channel];
  }
}

void netc_grad_depthwise_filter(const netc_run *run, const netc_convolution *conv, const netc_real *x,
                                const netc_real *dy, netc_real *partials) {
  Gradient gradient = {conv, x, dy, partials, netc_grad_filter_parts(conv)};
  int threads = netc_threads_for(run, 8 * conv->rows * netc_volume(conv->out) * netc_filter_size(conv));
  netc_parallel(run, threads, gradient.parts * netc_filter_sets(conv) * netc_pieces(conv->channels, BAND),
                sum_share, &gradient);
}
