// The small kernels that the runtime needs for itself.
#ifndef NETC_CUDA_SUPPORT_H
#define NETC_CUDA_SUPPORT_H

#include "../core/real.h"
#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

// Writes the card's clock, in nanoseconds, once the kernels before it have finished.
void netc_cuda_stamp(netc_run *run, uint64_t *time);

// Fills a tensor with arbitrary numbers between -1 and 1: cards run faster on zeros than on real data.
void netc_cuda_make_up(netc_run *run, netc_narrow *tensor, int64_t elements);

#ifdef __cplusplus
}
#endif

#endif
