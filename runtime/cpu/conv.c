#include "windows.h"
#include "workspace.h"

void netc_conv(netc_run *run, const netc_convolution *conv, const netc_real *x, const netc_real *w,
               netc_real *y, void *workspace) {
  int64_t channels = conv->channels / conv->groups;
  netc_windows windows = {.conv = *conv,
                          .x = x,
                          .w = w,
                          .y = y,
                          .w_group = netc_filter_size(conv) / conv->groups,
                          .w_channel = 1,
                          .w_filter = netc_volume(conv->kernel) * channels,
                          .y_row = netc_volume(conv->out) * conv->filters};
  netc_dense_strides(windows.w_tap, conv->kernel, channels);
  netc_dense_strides(windows.y_pixel, conv->out, conv->filters);
  if (netc_suits_winograd(conv))
    netc_convolve_by_winograd(run, &windows, workspace);
  else
    netc_convolve_windows(run, &windows);
}
