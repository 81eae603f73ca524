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

extern const netc_family netc_cudnn_convolutions, netc_plain_convolutions;

#ifdef __cplusplus
}
#endif

#endif
