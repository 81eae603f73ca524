// A convolution together with what follows it in most nets for inference.
#ifndef NETC_CUDA_CONV_BIASED_H
#define NETC_CUDA_CONV_BIASED_H

#include "../../core/library.h"

#ifdef __cplusplus
extern "C" {
#endif

// y = conv(x, w) + residual + bias, and in the second, relu of that. `bias` is [filters]; `residual` is laid
// out like y, or NULL. The workspace is that of netc_conv.
void netc_conv_biased(netc_run *run, const netc_convolution *conv, const netc_narrow *x, const netc_narrow *w,
                      const netc_narrow *bias, const netc_narrow *residual, netc_narrow *y, void *workspace);
void netc_conv_rectified(netc_run *run, const netc_convolution *conv, const netc_narrow *x,
                         const netc_narrow *w, const netc_narrow *bias, const netc_narrow *residual,
                         netc_narrow *y, void *workspace);

#ifdef __cplusplus
}
#endif

#endif
