// The pixels of dx that are a whole stride apart form a phase. Each phase meets its own few of the taps, and
// is a convolution of dy with those, reversed, at a stride of 1.
#include <string.h>

#include "blocks.h"
#include "windows.h"
#include "workspace.h"

// Narrows the windows to a phase along one axis. Returns whether any tap reaches it.
static bool choose_phase(netc_windows *windows, const netc_convolution *conv, int axis, int64_t phase) {
  int64_t stride = conv->stride[axis], dilation = conv->dilation[axis], reached = phase + conv->pad[axis];
  int64_t taps = 0, last = 0, gap = 1;
  for (int64_t tap = 0; tap < conv->kernel[axis]; tap++)
    if ((reached - tap * dilation) % stride == 0) {
      gap = taps++ ? tap - last : stride;
      last = tap;
    }
  windows->conv.in[axis] = conv->out[axis];
  windows->conv.out[axis] = netc_pieces(conv->in[axis] - phase, stride);
  windows->conv.kernel[axis] = taps;
  windows->conv.stride[axis] = 1;
  windows->conv.dilation[axis] = gap * dilation / stride;
  windows->conv.pad[axis] = (last * dilation - reached) / stride;
  windows->w += last * windows->w_tap[axis];
  windows->w_tap[axis] *= -gap;
  windows->y += phase * windows->y_pixel[axis];
  windows->y_pixel[axis] *= stride;
  return taps > 0;
}

static bool describe_phase(netc_windows *windows, const netc_convolution *conv, netc_pixel phase) {
  int64_t channels = conv->channels / conv->groups;
  windows->conv = *conv;
  windows->conv.channels = conv->filters;
  windows->conv.filters = conv->channels;
  windows->w_group = netc_filter_size(conv) / conv->groups;
  windows->w_channel = netc_volume(conv->kernel) * channels;
  windows->w_filter = 1;
  windows->y_row = netc_volume(conv->in) * conv->channels;
  netc_dense_strides(windows->w_tap, conv->kernel, channels);
  netc_dense_strides(windows->y_pixel, conv->in, conv->channels);
  for (int axis = 0; axis < 3; axis++)
    if (!choose_phase(windows, conv, axis, phase.at[axis]))
      return false;
  return true;
}

typedef struct {
  netc_real *dx;
  int64_t channels;
} Image;

static void clear_pixels(const void *context, netc_range pixels, netc_range channels) {
  const Image *image = context;
  memset(image->dx + pixels.first * image->channels, 0, pixels.count * channels.count * sizeof *image->dx);
}

static void convolve_phases(netc_run *run, const netc_convolution *conv, const netc_real *dy,
                            const netc_real *w, netc_real *dx, int64_t joined) {
  int64_t phases[3];
  for (int axis = 0; axis < 3; axis++)
    phases[axis] = netc_lesser(conv->stride[axis], conv->in[axis]);
  bool all_reached = true;
  for (int64_t phase = 0; phase < netc_volume(phases); phase++)
    all_reached &= describe_phase(&(netc_windows){.w = w, .y = dx}, conv, netc_pixel_at(phases, phase));
  if (!all_reached)
    netc_finish_all(run, (netc_epilogue){clear_pixels, &(Image){dx, conv->channels}},
                    conv->rows * netc_volume(conv->in), conv->channels);
  for (int64_t phase = 0; phase < netc_volume(phases); phase++) {
    netc_windows windows = {.x = dy, .w = w, .y = dx, .fusion.joined = joined};
    if (describe_phase(&windows, conv, netc_pixel_at(phases, phase)))
      netc_convolve_windows(run, &windows);
  }
}

void netc_fused_conv_grad_data(netc_run *run, const netc_convolution *conv, const netc_real *dy,
                               const netc_real *w, netc_real *dx, void *workspace, netc_fusion fusion) {
  if (netc_volume(conv->stride) > 1) {
    convolve_phases(run, conv, dy, w, dx, fusion.joined);
    netc_finish_all(run, fusion.epilogue, conv->rows * netc_volume(conv->in), conv->channels);
    return;
  }
  netc_windows windows = {.x = dy, .w = w, .y = dx, .fusion = fusion};
  describe_phase(&windows, conv, (netc_pixel){0});
  netc_convolution reversed = netc_reversed_convolution(conv);
  if (netc_suits_winograd(&reversed))
    netc_convolve_by_winograd(run, &windows, workspace);
  else
    netc_convolve_windows(run, &windows);
}

void netc_conv_grad_data(netc_run *run, const netc_convolution *conv, const netc_real *dy, const netc_real *w,
                         netc_real *dx, void *workspace) {
  netc_fused_conv_grad_data(run, conv, dy, w, dx, workspace, (netc_fusion){0});
}
