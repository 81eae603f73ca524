// What a generated program calls to start its kernels. The program runs once, and is recorded as a CUDA
// graph; a failure is kept in the run, for its caller.
#ifndef NETC_CUDA_LAUNCH_H
#define NETC_CUDA_LAUNCH_H

#include "../core/run.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { NETC_LANE_COUNT = 4, NETC_SUM_LANE = 3, NETC_MAX_ARGUMENTS = 512 };

typedef struct {
  unsigned blocks, parts, threads; // gridDim.x, gridDim.y, blockDim.x
  unsigned shared_bytes, cluster;  // dynamic; and the blocks that form a cluster, or 0
} netc_grid;

// `kernel` is a __global__ function whose parameters all have the size of a pointer, and `arguments` are
// their values. Built for sm_90 or later, it may start early, and must wait for the kernels before it.
void netc_launch(netc_run *run, const void *kernel, netc_grid grid, void **arguments, int count);

#define NETC_LAUNCH(run, kernel, blocks, parts, threads, ...)                                                \
  NETC_LAUNCH_SHARING(run, kernel, blocks, parts, threads, 0, 0, __VA_ARGS__)

#define NETC_LAUNCH_SHARING(run, kernel, blocks, parts, threads, shared_bytes, cluster, ...)                 \
  do {                                                                                                       \
    const void *arguments_[] = {__VA_ARGS__};                                                                \
    const netc_grid grid_ = {blocks, parts, threads, shared_bytes, cluster};                                 \
    netc_launch(run, (const void *)(kernel), grid_, (void **)arguments_,                                     \
                (int)(sizeof arguments_ / sizeof *arguments_));                                              \
  } while (0)

// Puts what follows on a lane. Lanes run side by side, the first and NETC_SUM_LANE with priority, and join at
// the program's end.
void netc_lane(netc_run *run, int lane);

// Marks the current lane's position, and makes the current lane wait for such a position. Each program
// numbers its marks from 0.
void netc_signal(netc_run *run, int mark);
void netc_await(netc_run *run, int mark);

#ifdef __cplusplus
}
#endif

#endif
