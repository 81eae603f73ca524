// Kernels like generated ones, on RIG_ELEMENTS ints.
#ifndef TESTS_CUDA_KERNELS_H
#define TESTS_CUDA_KERNELS_H

#include "rig.h"

#ifdef __cplusplus
extern "C" {
#endif

// sum = a reversed + b, so that each block reads what another has written.
void launch_reversed_sum(netc_run *run, const void *a, const void *b, void *sum);

#ifdef __cplusplus
}
#endif

#endif
