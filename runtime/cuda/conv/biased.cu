#include "biased.h"

#include "../loops.cuh"
#include "../start.cuh"
#include "families.h"

namespace {

template <int lanes>
__global__ void __launch_bounds__(NETC_THREADS)
    add_bias(netc_narrow *y, const netc_narrow *bias, const netc_narrow *residual, int64_t count,
             int64_t filters, bool rectifies) {
  netc_follow_previous();
  const int64_t at = ((int64_t)blockIdx.x * NETC_THREADS + threadIdx.x) * lanes;
  if (at >= count)
    return;
  const auto sums = netc_load<lanes>(y + at), biases = netc_load<lanes>(bias + at % filters);
  const auto residuals = netc_load<lanes>(residual + at, residual);
  netc_real values[lanes];
  NETC_UNROLL for (int lane = 0; lane < lanes; lane++) {
    values[lane] = sums[lane] + residuals[lane] + biases[lane];
    values[lane] = rectifies ? netc_at_least(values[lane], 0) : values[lane];
  }
  netc_store<lanes>(y + at, values);
}

void finish(netc_run *run, const netc_call *call) {
  constexpr int vector = 16 / sizeof(netc_narrow);
  const netc_convolution *conv = (const netc_convolution *)call->problem;
  netc_narrow *const *tensors = (netc_narrow *const *)call->tensors;
  const bool has_vectors = conv->filters % vector == 0 && netc_call_alignment(call) == 16;
  const int64_t count = netc_conv_y_elements(conv), share = NETC_THREADS * (has_vectors ? vector : 1);
  netc_start(run, has_vectors ? add_bias<vector> : add_bias<1>,
             {{(unsigned)((count + share - 1) / share), 1, 1}, NETC_THREADS}, tensors[NETC_CONV_Y],
             tensors[NETC_CONV_BIAS], tensors[NETC_CONV_RESIDUAL], count, conv->filters, call->rectifies);
}

void compute(netc_run *run, netc_call call, const netc_narrow *bias, const netc_narrow *residual,
             bool rectifies) {
  static const char *const names[2][2] = {{"conv_bias", "conv_bias_relu"},
                                          {"conv_residual_bias", "conv_residual_bias_relu"}};
  const netc_convolution *conv = (const netc_convolution *)call.problem;
  call.operation = names[residual != nullptr][rectifies];
  call.tensors[NETC_CONV_BIAS] = (void *)bias;
  call.tensors[NETC_CONV_RESIDUAL] = (void *)residual;
  call.operand_elements[NETC_CONV_BIAS] = conv->filters;
  call.operand_elements[NETC_CONV_RESIDUAL] = residual ? netc_conv_y_elements(conv) : 0;
  call.rectifies = rectifies;
  call.finish = finish;
  netc_cuda_call(run, &call);
}

} // namespace

void netc_conv_biased(netc_run *run, const netc_convolution *conv, const netc_narrow *x, const netc_narrow *w,
                      const netc_narrow *bias, const netc_narrow *residual, netc_narrow *y, void *workspace) {
  compute(run, netc_conv_call(NETC_CONV_Y, conv, x, w, y, workspace), bias, residual, false);
}

void netc_conv_rectified(netc_run *run, const netc_convolution *conv, const netc_narrow *x,
                         const netc_narrow *w, const netc_narrow *bias, const netc_narrow *residual,
                         netc_narrow *y, void *workspace) {
  compute(run, netc_conv_call(NETC_CONV_Y, conv, x, w, y, workspace), bias, residual, true);
}
