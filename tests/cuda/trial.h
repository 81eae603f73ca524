// Runs every engine that is proposed for a problem, and compares it with the plain one.
#ifndef TESTS_CUDA_TRIAL_H
#define TESTS_CUDA_TRIAL_H

#include "cuda/conv/families.h"
#include "rig.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { TRIAL_QUIET, TRIAL_BEST_TIMES, TRIAL_ALL_TIMES } TrialReport;

// They print what is wrong, and return how many engines were. An engine must write all of its result and
// nothing else, whatever the workspace holds, and give the same bits each time. A descriptor's
// workspace_bytes is what the engines get beyond the planned amount.
int try_product(Rig *rig, netc_product product, TrialReport report);
int try_convolution(Rig *rig, netc_convolution conv, netc_conv_tensor result, TrialReport report);

// Bit 0 of `layout` transposes a, and bit 1 b. Lines lie `gap` elements apart.
netc_product make_product(int64_t batches, int64_t m, int64_t n, int64_t k, int layout, int64_t gap);

// Square, and padded by half its kernel. With no groups, each row has its own filters.
netc_convolution make_convolution(int64_t rows, int64_t size, int64_t channels, int64_t filters,
                                  int64_t kernel, int64_t stride, int64_t groups);

#ifdef __cplusplus
}
#endif

#endif
