// core/device.h on a GPU.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph.h"
#include "profile.h"
#include "tuning.h"

enum { COUNTER_BYTES = sizeof(unsigned) * NETC_LANE_COUNT * NETC_COUNTERS, MEBIBYTE = 1 << 20 };

static int attribute(netc_run *run, enum cudaDeviceAttr which) {
  int value = 0;
  netc_cuda_check(run, cudaDeviceGetAttribute(&value, which, run->device->ordinal), "query the GPU");
  return value;
}

static void survey_card(netc_run *run) {
  netc_device *device = run->device;
  device->multiprocessors = attribute(run, cudaDevAttrMultiProcessorCount);
  device->shared_bytes = attribute(run, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  device->compute_capability = 10 * attribute(run, cudaDevAttrComputeCapabilityMajor) +
                               attribute(run, cudaDevAttrComputeCapabilityMinor);
}

static void make_streams(netc_run *run) {
  netc_device *device = run->device;
  int lowest = 0, highest = 0;
  netc_cuda_check(run, cudaDeviceGetStreamPriorityRange(&lowest, &highest), "query the GPU");
  for (int lane = 0; lane < NETC_LANE_COUNT; lane++)
    netc_cuda_check(run,
                    cudaStreamCreateWithPriority(&device->lanes[lane], cudaStreamNonBlocking,
                                                 lane == 0 || lane == NETC_SUM_LANE ? highest : lowest),
                    "make a stream");
  netc_cuda_check(run, cudaEventCreateWithFlags(&device->junction, cudaEventDisableTiming), "make an event");
  // The model's own stream keeps in order with the default one, where a caller's plain copies go.
  device->stream = device->options.stream;
  if (!device->stream)
    netc_cuda_check(run, cudaStreamCreate(&device->stream), "make a stream");
}

static void make_counters(netc_run *run) {
  netc_device *device = run->device;
  if (netc_cuda_check(run, cudaMalloc((void **)&device->counters, COUNTER_BYTES),
                      "allocate memory on the GPU"))
    netc_cuda_check(run, cudaMemsetAsync(device->counters, 0, COUNTER_BYTES, device->stream), "clear memory");
}

int netc_device_open(netc_run *run, const netc_options *options, char message[NETC_MESSAGE_BYTES]) {
  netc_device *device = run->device = calloc(1, sizeof *device);
  run->threads = 1;
  if (!device) {
    snprintf(message, NETC_MESSAGE_BYTES, "the host is out of memory");
    return NETC_ERROR_MEMORY;
  }
  device->message = message;
  device->options = options ? *options : (netc_options){0};
  device->ordinal = device->options.device;
  int previous = netc_cuda_enter(run);
  void (*const steps[])(netc_run *) = {survey_card, make_streams, make_counters, netc_tuner_open};
  for (size_t i = 0; i < sizeof steps / sizeof *steps && !device->status; i++)
    steps[i](run);
  return netc_cuda_leave(run, previous);
}

static void destroy_lane(netc_device *device, int lane) {
  for (int library = 0; library < NETC_LIBRARY_COUNT; library++)
    if (device->handles[library][lane].handle)
      device->handles[library][lane].destroy(device->handles[library][lane].handle);
  if (device->lanes[lane])
    cudaStreamDestroy(device->lanes[lane]);
}

void netc_device_close(netc_run *run) {
  netc_device *device = run->device;
  if (!device)
    return;
  int previous = netc_cuda_enter(run);
  if (device->stream)
    cudaStreamSynchronize(device->stream);
  for (int kind = 0; kind < NETC_PROGRAM_COUNT; kind++) {
    netc_graph_destroy(device->prepare[kind]);
    netc_graph_destroy(device->execute[kind]);
  }
  netc_tuner_close(run);
  for (int lane = 0; lane < NETC_LANE_COUNT; lane++)
    destroy_lane(device, lane);
  for (int mark = 0; mark < device->mark_count; mark++)
    cudaEventDestroy(device->marks[mark]);
  if (device->junction)
    cudaEventDestroy(device->junction);
  if (device->stream && !device->options.stream)
    cudaStreamDestroy(device->stream);
  cudaFree(device->counters);
  netc_cuda_leave(run, previous);
  free(device->marks);
  free(device);
  run->device = NULL;
}

int netc_device_allocate(netc_run *run, size_t bytes, void **memory) {
  int previous = netc_cuda_enter(run);
  *memory = NULL;
  cudaError_t error = cudaMalloc(memory, bytes ? bytes : 1);
  size_t available, total;
  if (error == cudaErrorMemoryAllocation && cudaMemGetInfo(&available, &total) == cudaSuccess)
    netc_cuda_fail(run, NETC_ERROR_MEMORY,
                   "the GPU has %zu of its %zu MiB free, and %zu MiB are needed; try a smaller batch",
                   available / MEBIBYTE, total / MEBIBYTE, bytes / MEBIBYTE + 1);
  netc_cuda_check(run, error, "allocate memory on the GPU");
  return netc_cuda_leave(run, previous);
}

void netc_device_free(netc_run *run, void *memory) {
  if (!memory)
    return;
  int previous = netc_cuda_enter(run);
  cudaStreamSynchronize(run->device->stream);
  cudaFree(memory);
  netc_cuda_leave(run, previous);
}

size_t netc_device_own_bytes(const netc_run *run) {
  return run->device->counters ? COUNTER_BYTES : 0;
}

static struct cudaPointerAttributes locate(const void *pointer) {
  struct cudaPointerAttributes place = {.type = cudaMemoryTypeUnregistered};
  if (cudaPointerGetAttributes(&place, pointer) != cudaSuccess)
    cudaGetLastError();
  return place;
}

bool netc_device_reaches(netc_run *run, const void *pointer) {
  int previous = netc_cuda_enter(run);
  struct cudaPointerAttributes place = locate(pointer);
  netc_cuda_leave(run, previous);
  return (place.type == cudaMemoryTypeDevice && place.device == run->device->ordinal) ||
         place.type == cudaMemoryTypeManaged;
}

static bool is_on_host(enum cudaMemoryType type) {
  return type == cudaMemoryTypeUnregistered || type == cudaMemoryTypeHost;
}

int netc_device_copy(netc_run *run, void *to, const void *from, size_t bytes) {
  int previous = netc_cuda_enter(run);
  enum cudaMemoryType source = locate(from).type;
  // The driver takes a copy of ordinary host memory before it returns, but not of pinned memory, nor on a
  // machine whose GPU reads the host's pages directly.
  bool is_staged = source == cudaMemoryTypeUnregistered &&
                   !attribute(run, cudaDevAttrPageableMemoryAccessUsesHostPageTables);
  if (is_on_host(locate(to).type) || (is_on_host(source) && !is_staged))
    netc_cuda_copy(run, to, from, bytes);
  else
    netc_cuda_check(run, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, run->device->stream),
                    "copy memory");
  return netc_cuda_leave(run, previous);
}

int netc_device_zero(netc_run *run, void *memory, size_t bytes) {
  int previous = netc_cuda_enter(run);
  netc_cuda_check(run, cudaMemsetAsync(memory, 0, bytes, run->device->stream), "clear memory");
  return netc_cuda_leave(run, previous);
}

int netc_device_wait(netc_run *run) {
  int previous = netc_cuda_enter(run);
  netc_cuda_check(run, cudaStreamSynchronize(run->device->stream), "finish the GPU's work");
  return netc_cuda_leave(run, previous);
}

static bool record(netc_run *run, const netc_program *program, void (*body)(netc_run *), netc_graph **graph) {
  if (body && !*graph && !run->device->status)
    *graph = netc_graph_of(run, program, body);
  return *graph && !run->device->status;
}

static void replay(netc_run *run, const netc_program *program, void (*body)(netc_run *), netc_graph **graph) {
  if (record(run, program, body, graph))
    netc_graph_replay(run, *graph);
}

int netc_device_rehearse(netc_run *run, netc_program_kind kind, bool prepare) {
  const netc_program *program = &netc_description.programs[kind];
  if (!program->execute)
    return NETC_OK;
  for (int slot = 0; slot < netc_description.input_count; slot++)
    run->inputs[slot] = program->inputs[slot].used ? run->arena + program->inputs[slot].staging : NULL;
  for (int slot = 0; slot < program->result_count; slot++)
    run->results[slot] = run->arena + program->results[slot].staging;
  int previous = netc_cuda_enter(run);
  record(run, program, prepare ? program->prepare : NULL, &run->device->prepare[kind]);
  record(run, program, program->execute, &run->device->execute[kind]);
  return netc_cuda_leave(run, previous);
}

int netc_device_execute(netc_run *run, netc_program_kind kind, bool prepare) {
  const netc_program *program = &netc_description.programs[kind];
  int previous = netc_cuda_enter(run);
  if (prepare)
    replay(run, program, program->prepare, &run->device->prepare[kind]);
  replay(run, program, program->execute, &run->device->execute[kind]);
  return netc_cuda_leave(run, previous);
}

int netc_device_prepare(netc_run *run, netc_program_kind kind) {
  const netc_program *program = &netc_description.programs[kind];
  int previous = netc_cuda_enter(run);
  replay(run, program, program->prepare, &run->device->prepare[kind]);
  return netc_cuda_leave(run, previous);
}

int netc_device_profile(netc_run *run, netc_program_kind kind, double *milliseconds) {
  int previous = netc_cuda_enter(run);
  netc_cuda_profile(run, &netc_description.programs[kind], milliseconds);
  return netc_cuda_leave(run, previous);
}
