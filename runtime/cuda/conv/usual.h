// cuDNN accepts more than its engines get right: some ignore a different padding after an axis, and some fail
// on the card where a window lies wholly in the padding. It is given only the usual convolutions.
#ifndef NETC_CUDA_CONV_USUAL_H
#define NETC_CUDA_CONV_USUAL_H

#include "../../core/library.h"

static inline bool netc_is_padded_evenly(int64_t in, int64_t out, int64_t reach, int64_t stride,
                                         int64_t pad) {
  int64_t room = in + 2 * pad - reach;
  return pad >= 0 && pad < reach && room >= (out - 1) * stride && room < out * stride;
}

static inline bool netc_is_usual_conv(const netc_convolution *conv) {
  bool is_usual = true;
  for (int axis = 0; axis < 3; axis++)
    is_usual &= (conv->stride[axis] == 1 || conv->dilation[axis] == 1) &&
                netc_is_padded_evenly(conv->in[axis], conv->out[axis],
                                      (conv->kernel[axis] - 1) * conv->dilation[axis] + 1, conv->stride[axis],
                                      conv->pad[axis]);
  return is_usual;
}

#endif
