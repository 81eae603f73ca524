#include "families.h"

static const netc_family *const families[] = {&netc_cudnn_convolutions, &netc_plain_convolutions, NULL};

static void compute(netc_run *run, netc_conv_tensor result, const netc_convolution *conv,
                    const netc_narrow *x, const netc_narrow *w, const netc_narrow *y, void *workspace) {
  static const char *const names[2][3] = {{"conv_grad_data", "conv_grad_filter", "conv"},
                                          {"row_conv_grad_data", "row_conv_grad_filter", "row_conv"}};
  netc_call call = {.operation = names[conv->per_row][result],
                    .variant = result,
                    .problem = conv,
                    .size_count = offsetof(netc_convolution, per_row) / sizeof(int64_t),
                    .terms = netc_conv_terms(conv),
                    .tensors = {(void *)x, (void *)w, (void *)y},
                    .operand_elements = {netc_conv_x_elements(conv), netc_conv_w_elements(conv),
                                         netc_conv_y_elements(conv)},
                    .workspace = workspace,
                    .workspace_bytes = conv->workspace_bytes,
                    .families = families};
  call.operand_elements[result] = 0;
  netc_cuda_call(run, &call);
}

void netc_conv(netc_run *run, const netc_convolution *conv, const netc_narrow *x, const netc_narrow *w,
               netc_narrow *y, void *workspace) {
  compute(run, NETC_CONV_Y, conv, x, w, y, workspace);
}

void netc_conv_grad_data(netc_run *run, const netc_convolution *conv, const netc_narrow *dy,
                         const netc_narrow *w, netc_narrow *dx, void *workspace) {
  compute(run, NETC_CONV_X, conv, dx, w, dy, workspace);
}

void netc_conv_grad_filter(netc_run *run, const netc_convolution *conv, const netc_narrow *x,
                           const netc_narrow *dy, netc_narrow *dw, void *workspace) {
  compute(run, NETC_CONV_W, conv, x, dw, dy, workspace);
}
