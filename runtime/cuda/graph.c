#include "graph.h"

#include <stdlib.h>
#include <string.h>

#include "tuning.h"

// A placeholder is no valid address. It holds a slot, which numbers the inputs and then the results, and has
// room below that for an offset.
enum { SLOT_SHIFT = 40, TAG_SHIFT = 62 };

// The node of a kernel that touches the caller's memory.
typedef struct Boundary {
  struct Boundary *next;
  cudaGraphNode_t node;
  const void *kernel;
  netc_grid grid;
  int count;
  struct {
    void *written, *current;
  } arguments[];
} Boundary;

struct netc_graph {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  Boundary *boundaries;
  const void **inputs; // the run's own, while it has placeholders instead
  void **results;
};

static void *placeholder(int slot) {
  return (void *)((uintptr_t)1 << TAG_SHIFT | (uintptr_t)slot << SLOT_SHIFT); // NOLINT(*-no-int-to-ptr)
}

static bool is_placeholder(const void *argument) {
  return (uintptr_t)argument >> TAG_SHIFT == 1;
}

static void *resolve(const void *const *inputs, void *const *results, void *argument) {
  if (!is_placeholder(argument))
    return argument;
  uintptr_t bits = (uintptr_t)argument - (uintptr_t)placeholder(0);
  size_t slot = bits >> SLOT_SHIFT, input_count = (size_t)netc_description.input_count;
  char *base = slot < input_count ? (char *)inputs[slot] : results[slot - input_count];
  return base + (bits & (((uintptr_t)1 << SLOT_SHIFT) - 1));
}

void *netc_graph_resolve(const netc_run *run, void *argument) {
  const netc_graph *graph = run->device->recording;
  return graph ? resolve(graph->inputs, graph->results, argument) : argument;
}

size_t netc_graph_frontier(netc_run *run, const cudaGraphNode_t **nodes) {
  enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaGraphEdgeData *edges;
  size_t count = 0;
  cudaError_t error =
      cudaStreamGetCaptureInfo(netc_cuda_stream(run), &status, NULL, NULL, nodes, &edges, &count);
  return netc_cuda_check(run, error, "inspect a graph") && status == cudaStreamCaptureStatusActive ? count
                                                                                                   : 0;
}

void netc_graph_watch(netc_run *run, const void *kernel, netc_grid grid, void **arguments, int count) {
  bool touches_caller = false;
  for (int i = 0; i < count; i++)
    touches_caller |= is_placeholder(arguments[i]);
  if (!touches_caller)
    return;
  const cudaGraphNode_t *newest;
  if (netc_graph_frontier(run, &newest) != 1) {
    netc_cuda_fail(run, NETC_ERROR_DEVICE, "cannot find a kernel's node in its graph");
    return;
  }
  Boundary *boundary =
      netc_cuda_resize(run, NULL, sizeof *boundary + (size_t)count * sizeof *boundary->arguments);
  if (!boundary)
    return;
  netc_graph *graph = run->device->recording;
  *boundary = (Boundary){graph->boundaries, *newest, kernel, grid, count};
  for (int i = 0; i < count; i++) {
    boundary->arguments[i].written = arguments[i];
    boundary->arguments[i].current = netc_graph_resolve(run, arguments[i]);
  }
  graph->boundaries = boundary;
}

static void patch(netc_run *run, netc_graph *graph, Boundary *boundary) {
  void *addresses[NETC_MAX_ARGUMENTS + 1];
  bool changed = false;
  for (int i = 0; i < boundary->count; i++) {
    void *wanted = resolve(run->inputs, run->results, boundary->arguments[i].written);
    changed |= wanted != boundary->arguments[i].current;
    boundary->arguments[i].current = wanted;
    addresses[i] = &boundary->arguments[i].current;
  }
  if (!changed)
    return;
  addresses[boundary->count] = NULL;
  struct cudaKernelNodeParams parameters = {.func = (void *)boundary->kernel,
                                            .gridDim = {boundary->grid.blocks, boundary->grid.parts, 1},
                                            .blockDim = {boundary->grid.threads, 1, 1},
                                            .sharedMemBytes = boundary->grid.shared_bytes,
                                            .kernelParams = addresses};
  cudaError_t error = cudaGraphExecKernelNodeSetParams(graph->executable, boundary->node, &parameters);
  if (!netc_cuda_check(run, error, "give a kernel new pointers"))
    for (int i = 0; i < boundary->count; i++)
      boundary->arguments[i].current = NULL;
}

void netc_graph_replay(netc_run *run, netc_graph *graph) {
  for (Boundary *boundary = graph->boundaries; boundary; boundary = boundary->next)
    patch(run, graph, boundary);
  if (!run->device->status)
    netc_cuda_check(run, cudaGraphLaunch(graph->executable, run->device->stream), "launch a program");
}

// Makes lane `to` wait for all that is on lane `from`.
static void order_lanes(netc_run *run, int from, int to) {
  netc_device *device = run->device;
  netc_cuda_check(run, cudaEventRecord(device->junction, device->lanes[from]), "mark a lane");
  netc_cuda_check(run, cudaStreamWaitEvent(device->lanes[to], device->junction, 0), "join two lanes");
}

void netc_graph_begin(netc_run *run) {
  netc_device *device = run->device;
  netc_graph *graph = device->status ? NULL : netc_cuda_resize(run, NULL, sizeof *graph);
  if (!graph)
    return;
  // Relaxed, since libraries load code and allocate at their first use, and other threads go their own way.
  cudaError_t error = cudaStreamBeginCapture(device->lanes[0], cudaStreamCaptureModeRelaxed);
  if (!netc_cuda_check(run, error, "record a graph")) {
    free(graph);
    return;
  }
  graph->inputs = run->inputs;
  graph->results = run->results;
  device->recording = graph;
  device->lane = 0;
  for (int lane = 1; lane < NETC_LANE_COUNT; lane++)
    order_lanes(run, 0, lane);
}

netc_graph *netc_graph_end(netc_run *run) {
  netc_device *device = run->device;
  netc_graph *graph = device->recording;
  if (!graph)
    return NULL;
  for (int lane = 1; lane < NETC_LANE_COUNT; lane++)
    order_lanes(run, lane, 0);
  device->recording = NULL;
  device->lane = 0;
  netc_cuda_check(run, cudaStreamEndCapture(device->lanes[0], &graph->graph), "record a graph");
  if (!device->status) {
    cudaError_t error =
        cudaGraphInstantiate(&graph->executable, graph->graph, cudaGraphInstantiateFlagUseNodePriority);
    if (netc_cuda_check(run, error, "instantiate a graph"))
      return graph;
  }
  netc_graph_destroy(graph);
  return NULL;
}

netc_graph *netc_graph_of(netc_run *run, const netc_program *program, void (*body)(netc_run *run)) {
  int input_count = netc_description.input_count, slot_count = input_count + program->result_count;
  void **placeholders = netc_cuda_resize(run, NULL, (size_t)(slot_count + 1) * sizeof *placeholders);
  if (!placeholders)
    return NULL;
  netc_run stand_in = *run;
  for (int slot = 0; slot < slot_count; slot++)
    placeholders[slot] = placeholder(slot);
  stand_in.inputs = (const void **)placeholders;
  stand_in.results = placeholders + input_count;

  netc_cuda_plan(run, program, body);
  netc_graph_begin(run);
  if (!run->device->status)
    body(&stand_in);
  free(placeholders);
  return netc_graph_end(run);
}

void netc_graph_destroy(netc_graph *graph) {
  if (!graph)
    return;
  while (graph->boundaries) {
    Boundary *next = graph->boundaries->next;
    free(graph->boundaries);
    graph->boundaries = next;
  }
  if (graph->executable)
    cudaGraphExecDestroy(graph->executable);
  if (graph->graph)
    cudaGraphDestroy(graph->graph);
  free(graph);
}
