// Streams, events, launches and graphs. Work is done as soon as it is enqueued, unless it is being recorded.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "emulator.h"

enum { STREAMS = 8, ARGUMENT_ALIGNMENT = 64, PLAIN_SHARED_BYTES = 48 << 10 };

// For each of the streams in a recording, how many of its nodes come before some point.
typedef struct {
  cudaGraph_t graph;
  int nodes[STREAMS];
} Position;

struct CUgraphNode_st {
  cudaGraphNode_t next; // on the same stream
  Position after;
  EmulatorLaunch launch;
};

struct CUgraph_st {
  cudaStream_t streams[STREAMS];
  cudaGraphNode_t first[STREAMS], last[STREAMS];
  int stream_count, runs;
};

struct CUgraphExec_st {
  cudaGraph_t graph; // which must therefore outlive it
};

struct CUstream_st {
  Position position; // its graph is NULL unless it is being recorded
  int number;
};

struct CUevent_st {
  Position position;
  struct timespec time;
};

typedef struct Kernel {
  struct Kernel *next;
  const void *function;
  const EmulatorSignature *signature;
  int shared_bytes;
} Kernel;

static Kernel *kernels;

static void *allocate(size_t bytes) {
  void *memory = aligned_alloc(ARGUMENT_ALIGNMENT, (bytes / ARGUMENT_ALIGNMENT + 1) * ARGUMENT_ALIGNMENT);
  if (!memory)
    emulator_abort("out of memory");
  return memset(memory, 0, bytes);
}

static Kernel *find_kernel(const void *function) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  Kernel *kernel = kernels;
  while (kernel && kernel->function != function)
    kernel = kernel->next;
  if (!kernel) {
    kernel = allocate(sizeof *kernel);
    *kernel = (Kernel){kernels, function, NULL, PLAIN_SHARED_BYTES};
    kernels = kernel;
  }
  pthread_mutex_unlock(&lock);
  return kernel;
}

__attribute__((destructor)) static void forget_kernels(void) {
  for (Kernel *next; kernels; kernels = next) {
    next = kernels->next;
    free(kernels);
  }
}

void emulator_declare(const void *kernel, const EmulatorSignature *signature) {
  find_kernel(kernel)->signature = signature;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) {
  *attributes = (struct cudaFuncAttributes){.ptxVersion = 80,
                                            .maxDynamicSharedSizeBytes = find_kernel(kernel)->shared_bytes};
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value > EMULATOR_SHARED_BYTES)
    return cudaErrorInvalidValue;
  find_kernel(kernel)->shared_bytes = value;
  return cudaSuccess;
}

// Copies the arguments. Those of a kernel without a signature are pointers, and their list ends with NULL.
static void keep_arguments(EmulatorLaunch *launch, void **addresses) {
  const size_t *sizes = launch->signature ? launch->signature->sizes : NULL;
  for (launch->count = 0; sizes ? sizes[launch->count] != 0 : addresses[launch->count] != NULL;)
    launch->count++;
  launch->addresses = allocate(launch->count * sizeof(void *));
  for (int at = 0; at < launch->count; at++) {
    const size_t size = sizes ? sizes[at] : sizeof(void *);
    launch->addresses[at] = memcpy(allocate(size), addresses[at], size);
  }
}

static void drop_arguments(EmulatorLaunch *launch) {
  for (int at = 0; at < launch->count; at++)
    free(launch->addresses[at]);
  free(launch->addresses);
}

static bool is_recording(cudaStream_t stream) {
  return stream && stream->position.graph;
}

static void record(cudaStream_t stream, EmulatorLaunch launch) {
  cudaGraph_t graph = stream->position.graph;
  cudaGraphNode_t node = allocate(sizeof *node), last = graph->last[stream->number];
  *node = (struct CUgraphNode_st){NULL, stream->position, launch};
  *(last ? &last->next : &graph->first[stream->number]) = graph->last[stream->number] = node;
  stream->position.nodes[stream->number]++;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **addresses) {
  static __thread unsigned runs;
  const Kernel *kernel = find_kernel(function);
  const dim3 grid = config->gridDim, block = config->blockDim;
  if (grid.x - 1 >= INT32_MAX || grid.y - 1 >= UINT16_MAX || grid.z - 1 >= UINT16_MAX ||
      block.x * block.y * block.z - 1 >= EMULATOR_THREADS ||
      config->dynamicSmemBytes > (size_t)kernel->shared_bytes ||
      (config->numAttrs && config->attrs->id != cudaLaunchAttributeCooperative))
    return cudaErrorInvalidConfiguration;
  EmulatorLaunch launch = {function, kernel->signature, grid, block, config->dynamicSmemBytes, 0, NULL};
  keep_arguments(&launch, addresses);
  if (is_recording(config->stream)) {
    record(config->stream, launch);
  } else {
    emulator_run(&launch, runs++ % 2);
    drop_arguments(&launch);
  }
  return cudaSuccess;
}

// A program's graph holds kernels and copies on the card alone, and nothing waits while one is recorded.
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return is_recording(stream) ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const cudaLaunchConfig_t one = {.gridDim = {1, 1, 1}, .blockDim = {1, 1, 1}, .stream = stream};
  if (is_recording(stream) && kind == cudaMemcpyDeviceToDevice)
    return cudaLaunchKernelExC(&one, memcpy, (void *[]){&to, &from, &bytes, NULL});
  cudaMemcpy(to, from, bytes, kind);
  return cudaStreamSynchronize(stream);
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream) {
  memset(memory, value, bytes);
  return cudaStreamSynchronize(stream);
}

#define CREATE(handle)                                                                                       \
  ((*(handle) = emulator_acquire(sizeof **(handle))) ? cudaSuccess : cudaErrorMemoryAllocation)

static cudaError_t destroy(void *handle) {
  emulator_release(handle);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest) {
  *lowest = *highest = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  return CREATE(stream);
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  return CREATE(stream);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
  return CREATE(stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return destroy(stream);
}
cudaError_t cudaEventCreate(cudaEvent_t *event) {
  return CREATE(event);
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  return CREATE(event);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return destroy(event);
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->position = stream ? stream->position : (Position){0};
  clock_gettime(CLOCK_MONOTONIC, &event->time);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  *milliseconds =
      (end->time.tv_sec - start->time.tv_sec) * 1e3F + (end->time.tv_nsec - start->time.tv_nsec) * 1e-6F;
  return cudaSuccess;
}

static void join(cudaStream_t stream, cudaGraph_t graph) {
  *stream = (struct CUstream_st){{.graph = graph}, graph->stream_count++};
  graph->streams[stream->number] = stream;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  const Position *mark = &event->position;
  if (mark->graph && !is_recording(stream))
    join(stream, mark->graph);
  if (stream->position.graph != mark->graph)
    return cudaErrorStreamCaptureIsolation;
  for (int at = 0; at < STREAMS; at++)
    if (stream->position.nodes[at] < mark->nodes[at])
      stream->position.nodes[at] = mark->nodes[at];
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
  cudaGraph_t graph;
  const cudaError_t error = CREATE(&graph);
  if (graph)
    join(stream, graph);
  return error;
}

// Only the stream's own last node is listed.
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges,
                                     size_t *count) {
  *status = is_recording(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  *nodes = is_recording(stream) ? &stream->position.graph->last[stream->number] : NULL;
  *count = *nodes && **nodes;
  return cudaSuccess;
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type) {
  *type = cudaGraphNodeTypeKernel;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  const Position end = stream->position;
  bool is_joined = true;
  for (int at = 0; at < end.graph->stream_count; at++) {
    is_joined &= end.graph->streams[at]->position.nodes[at] == end.nodes[at];
    end.graph->streams[at]->position = (Position){0};
  }
  *graph = end.graph;
  return is_joined ? cudaSuccess : cudaErrorStreamCaptureUnjoined;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags) {
  const cudaError_t error = CREATE(executable);
  if (*executable)
    (*executable)->graph = graph;
  return error;
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *parameters) {
  if (parameters->func != node->launch.kernel)
    return cudaErrorInvalidValue;
  drop_arguments(&node->launch);
  keep_arguments(&node->launch, parameters->kernelParams);
  node->launch.grid = parameters->gridDim;
  node->launch.block = parameters->blockDim;
  node->launch.shared_bytes = parameters->sharedMemBytes;
  return cudaSuccess;
}

static bool is_ready(cudaGraphNode_t node, const int done[STREAMS]) {
  for (int at = 0; node && at < STREAMS; at++)
    if (done[at] < node->after.nodes[at])
      return false;
  return node;
}

// The first stream gets as far ahead of the others as it may, or on every other run, the last.
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const bool backwards = executable->graph->runs++ % 2;
  cudaGraphNode_t next[STREAMS];
  int done[STREAMS] = {0};
  memcpy(next, executable->graph->first, sizeof next);
  for (int turn = 0; turn < STREAMS; turn++) {
    const int at = backwards ? STREAMS - 1 - turn : turn;
    if (!is_ready(next[at], done))
      continue;
    emulator_run(&next[at]->launch, backwards);
    next[at] = next[at]->next;
    done[at]++;
    turn = -1;
  }
  return cudaStreamSynchronize(stream);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return destroy(executable);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  for (int at = 0; at < STREAMS; at++)
    for (cudaGraphNode_t node = graph->first[at], next; node; node = next) {
      next = node->next;
      drop_arguments(&node->launch);
      free(node);
    }
  return destroy(graph);
}
