// What a model keeps on the CUDA target, and what hand-written kernels and library wrappers ask of it.
#ifndef NETC_CUDA_CONTEXT_H
#define NETC_CUDA_CONTEXT_H

#include <cuda_runtime_api.h>

#include "../core/device.h"
#include "launch.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { NETC_COUNTERS = 4096, NETC_STOPWATCH_EVENTS = 4 };

typedef enum { NETC_LIBRARY_CUBLAS, NETC_LIBRARY_CUDNN, NETC_LIBRARY_MAPS, NETC_LIBRARY_COUNT } netc_library;

// A library's handle, made by the first wrapper that needs it.
typedef struct {
  void *handle;
  void (*destroy)(void *handle);
} netc_handle;

typedef struct netc_device {
  int ordinal, multiprocessors, compute_capability;
  int shared_bytes; // the most that a block can ask for
  netc_options options;
  cudaStream_t stream; // where programs are replayed
  cudaStream_t lanes[NETC_LANE_COUNT];
  int lane;
  bool planning; // a program is only being asked for its library calls
  bool one_lane; // it is being recorded for the profile
  cudaEvent_t junction, *marks, stopwatch[NETC_STOPWATCH_EVENTS];
  int mark_count;
  unsigned *counters; // [NETC_LANE_COUNT, NETC_COUNTERS]
  netc_handle handles[NETC_LIBRARY_COUNT][NETC_LANE_COUNT];
  struct netc_graph *prepare[NETC_PROGRAM_COUNT], *execute[NETC_PROGRAM_COUNT], *recording;
  struct netc_tuner *tuner;
  struct netc_stamps *stamps;
  int status;                                 // of the first failure since the model last heard of one
  char failure[NETC_MESSAGE_BYTES], *message; // the first is copied to the second when the model hears of it
} netc_device;

// These enclose each call from outside. The first makes the model's card the thread's current one, and
// returns the one that was. The second restores that, and hands over the failure, if there was one, as a
// netc_status.
int netc_cuda_enter(netc_run *run);
int netc_cuda_leave(netc_run *run, int previous);

// Keeps a failure, unless there is one already, and returns false.
bool netc_cuda_fail(netc_run *run, int status, const char *format, ...) __attribute__((format(printf, 3, 4)));

// Returns whether `error` is cudaSuccess, and fails with "cannot <action>: ..." if not.
bool netc_cuda_check(netc_run *run, cudaError_t error, const char *action);

// Hands the failure, if there was one, over to the model, and returns its status.
int netc_cuda_report(netc_run *run);

// Like realloc, but frees nothing and fails where there is no memory. NULL gives zeroed memory.
void *netc_cuda_resize(netc_run *run, void *memory, size_t bytes);

// Copies in order with the programs, and waits for the copy.
bool netc_cuda_copy(netc_run *run, void *to, const void *from, size_t bytes);

// Whether work is to be enqueued: not while planning, and not after a failure.
static inline bool netc_cuda_is_live(const netc_run *run) {
  return !run->device->planning && !run->device->status;
}

static inline cudaStream_t netc_cuda_stream(const netc_run *run) {
  return run->device->lanes[run->device->lane];
}

// NETC_COUNTERS words for the current lane's kernel, which finds them zero and must leave them so.
static inline unsigned *netc_cuda_counters(const netc_run *run) {
  return run->device->counters + (size_t)run->device->lane * NETC_COUNTERS;
}

typedef struct {
  unsigned blocks[3], threads;
  unsigned shared_bytes; // dynamic
  unsigned cluster;      // blocks along x that form a cluster, or 0
  bool together;         // whether blocks wait for each other, and so must all run at once
} netc_geometry;

// Starts a kernel on the current lane; like netc_launch's, it must wait for those before it. `addresses` has
// one for each argument, then NULL. CUDA C++ calls this through netc_start in start.cuh.
void netc_cuda_start(netc_run *run, const void *kernel, const struct cudaFuncAttributes *attributes,
                     const netc_geometry *geometry, void **addresses);

#ifdef __cplusplus
}
#endif

#endif
