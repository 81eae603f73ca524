// Computes again the results of a convolution that a faster method may have spoiled.
#include "windows.h"

#include <math.h>

// The channels that a filter reads, among those of its group.
static netc_range own_channels(const netc_windows *windows, int64_t filter) {
  const netc_convolution *conv = &windows->conv;
  int64_t joined = netc_greater(windows->fusion.joined, 1), filters = conv->filters / conv->groups;
  return netc_share(conv->channels / conv->groups, 1, filter % filters / (filters / joined), joined);
}

// It stops at a NaN, so a net that has diverged is not slow.
static netc_real convolve_one(const netc_windows *windows, netc_pixel pixel, int64_t filter) {
  const netc_convolution *conv = &windows->conv;
  const netc_real *x = windows->x + filter / (conv->filters / conv->groups) * (conv->channels / conv->groups);
  netc_range channels = own_channels(windows, filter);
  netc_pixel corner = netc_window_corner(conv, pixel);
  double sum = 0;
  for (int64_t tap = 0; tap < netc_volume(conv->kernel) && !isnan(sum); tap++) {
    netc_pixel shift = netc_tap_shift(conv, netc_pixel_at(conv->kernel, tap));
    if (!netc_tap_is_inside(conv, corner, shift))
      continue;
    netc_tap_weights w = netc_weights_at(windows, pixel.row, filter, tap);
    int64_t offset = netc_pixel_offset(conv, corner) + netc_pixel_offset(conv, shift);
    for (int64_t channel = channels.first; channel < netc_end(channels) && !isnan(sum); channel++)
      sum += (double)x[offset + channel] * w.start[channel * w.step];
  }
  return (netc_real)sum;
}

static bool is_finite(const netc_windows *windows, netc_range pixels, netc_range filters) {
  netc_vector probe = {0};
  netc_pixel pixel = netc_pixel_at(windows->conv.out, pixels.first);
  for (int64_t done = 0; done < pixels.count; done++, netc_advance_pixel(&pixel, windows->conv.out, 1)) {
    const netc_real *y = windows->y + netc_result_offset(windows, pixel) + filters.first;
    for (int64_t at = 0; at < filters.count; at += NETC_LANES)
      probe = netc_add_to_probe(probe, netc_lanes_at(y + at, filters.count - at));
  }
  return netc_is_all_finite(probe);
}

void netc_mend(const netc_windows *windows, netc_range pixels, netc_range filters) {
  if (is_finite(windows, pixels, filters))
    return;
  for (int64_t index = pixels.first; index < netc_end(pixels); index++) {
    netc_pixel pixel = netc_pixel_at(windows->conv.out, index);
    netc_real *y = windows->y + netc_result_offset(windows, pixel);
    for (int64_t filter = filters.first; filter < netc_end(filters); filter++)
      if (!isfinite(y[filter]))
        y[filter] = convolve_one(windows, pixel, filter);
  }
}
