#include "kernels.h"

#include "cuda/loops.cuh"

NETC_KERNEL reversed_sum(const int32_t *a, const int32_t *b, int32_t *sum) {
  netc_follow_previous();
  const int at = blockIdx.x * NETC_THREADS + threadIdx.x;
  sum[at] = a[RIG_ELEMENTS - 1 - at] + b[at];
}

void launch_reversed_sum(netc_run *run, const void *a, const void *b, void *sum) {
  NETC_LAUNCH(run, reversed_sum, RIG_ELEMENTS / NETC_THREADS, 1, NETC_THREADS, a, b, sum);
}
