#include "windows.h"
#include "workspace.h"

static netc_windows describe_filters(const netc_convolution *conv, const netc_real *w) {
  int64_t channels = conv->channels / conv->groups;
  netc_windows windows = {.conv = *conv,
                          .w = w,
                          .w_group = netc_filter_size(conv) / conv->groups,
                          .w_channel = 1,
                          .w_filter = netc_volume(conv->kernel) * channels};
  netc_dense_strides(windows.w_tap, conv->kernel, channels);
  return windows;
}

void netc_pack_conv(netc_run *run, const netc_convolution *conv, const netc_real *w, netc_real *packed,
                    void *workspace) {
  (void)workspace;
  netc_windows windows = describe_filters(conv, w);
  netc_pack_windows(run, &windows, packed);
}

void netc_fused_conv(netc_run *run, const netc_convolution *conv, const netc_real *x, const netc_real *w,
                     netc_real *y, void *workspace, netc_fusion fusion) {
  netc_windows windows = describe_filters(conv, w);
  windows.x = x;
  windows.y = y;
  windows.y_row = netc_volume(conv->out) * conv->filters;
  netc_dense_strides(windows.y_pixel, conv->out, conv->filters);
  windows.fusion = fusion;
  if (netc_suits_winograd(conv))
    netc_convolve_by_winograd(run, &windows, workspace);
  else
    netc_convolve_windows(run, &windows);
}

void netc_conv(netc_run *run, const netc_convolution *conv, const netc_real *x, const netc_real *w,
               netc_real *y, void *workspace) {
  netc_fused_conv(run, conv, x, w, y, workspace, (netc_fusion){0});
}
