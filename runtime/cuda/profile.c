// Events cost more than a small kernel does. So the program is recorded on one lane with a kernel that reads
// the clock after each step, and what such kernels take by themselves is subtracted.
#include "profile.h"

#include <stdlib.h>

#include "graph.h"
#include "support.h"

enum { IDLE_STAMPS = 32, WARM_UP_ROUNDS = 3, ROUNDS = 16 };

typedef struct netc_stamps {
  const netc_program *program;
  uint64_t *times; // on the device: the idle stamps, then one after each step
  int count, capacity;
} Stamps;

static void stamp(netc_run *run) {
  Stamps *stamps = run->device->stamps;
  if (netc_cuda_is_live(run) && stamps->count < stamps->capacity)
    netc_cuda_stamp(run, stamps->times + stamps->count++);
}

static void execute_with_stamps(netc_run *run) {
  for (int i = 0; i < IDLE_STAMPS; i++)
    stamp(run);
  run->tick = stamp;
  run->device->stamps->program->execute(run);
  run->tick = NULL;
}

static void add_round(const uint64_t *times, int step_count, double *milliseconds) {
  const int span = IDLE_STAMPS / 2; // the first ones also wait for the graph to start
  const uint64_t *start = &times[IDLE_STAMPS - 1];
  double idle = (double)(start[0] - start[-span]) / span;
  for (int step = 0; step < step_count; step++)
    milliseconds[step] += ((double)(start[step + 1] - start[step]) - idle) * 1e-6 / ROUNDS;
}

static void measure(netc_run *run, netc_graph *graph, double *milliseconds) {
  const Stamps *stamps = run->device->stamps;
  size_t bytes = (size_t)stamps->capacity * sizeof(uint64_t);
  uint64_t *times = netc_cuda_resize(run, NULL, bytes);
  for (int round = -WARM_UP_ROUNDS; round < ROUNDS && times && !run->device->status; round++) {
    netc_graph_replay(run, graph);
    if (netc_cuda_copy(run, times, stamps->times, bytes) && round >= 0)
      add_round(times, stamps->count - IDLE_STAMPS, milliseconds);
  }
  free(times);
}

void netc_cuda_profile(netc_run *run, const netc_program *program, double *milliseconds) {
  netc_device *device = run->device;
  Stamps stamps = {.program = program, .capacity = IDLE_STAMPS + program->step_count};
  if (!netc_cuda_check(run, cudaMalloc((void **)&stamps.times, (size_t)stamps.capacity * sizeof(uint64_t)),
                       "allocate a profile"))
    return;
  for (int step = 0; step < program->step_count; step++)
    milliseconds[step] = 0;
  device->stamps = &stamps;
  device->one_lane = true;
  netc_graph *graph = netc_graph_of(run, program, execute_with_stamps);
  device->one_lane = false;
  if (graph)
    measure(run, graph, milliseconds);
  for (int step = 0; step < program->step_count; step++)
    milliseconds[step] = milliseconds[step] > 0 ? milliseconds[step] : 0;
  netc_graph_destroy(graph);
  device->stamps = NULL;
  cudaFree(stamps.times);
}
