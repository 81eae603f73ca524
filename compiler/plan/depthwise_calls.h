// Which convolutions run on runtime/cuda/conv/depthwise.cuh.
#ifndef PLAN_DEPTHWISE_CALLS_H
#define PLAN_DEPTHWISE_CALLS_H

#include "plan/calls.h"

// Redirects the call of a convolution, or of its gradient, where that template serves it.
void prefer_depthwise(Call *call, const netc_convolution *conv);

#endif
