// The engines for a convolution and its gradients.
#ifndef NETC_CUDA_CONV_FAMILIES_H
#define NETC_CUDA_CONV_FAMILIES_H

#include "../tuning.h"
#include "../workspace.h"

#ifdef __cplusplus
extern "C" {
#endif

// A call's tensors, or their gradients. Its variant is the one that it computes from the other two.
typedef enum { NETC_CONV_X, NETC_CONV_W, NETC_CONV_Y } netc_conv_tensor;

enum { NETC_CONV_BIAS = NETC_CONV_Y + 1, NETC_CONV_RESIDUAL }; // the further tensors of biased.h

netc_call netc_conv_call(netc_conv_tensor result, const netc_convolution *conv, const netc_narrow *x,
                         const netc_narrow *w, const netc_narrow *y, void *workspace);

extern const netc_family netc_cudnn_biased_convolutions, netc_cudnn_convolutions, netc_plain_convolutions;

#ifdef __cplusplus
}
#endif

#endif
