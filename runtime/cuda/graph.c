#include "graph.h"

#include <stdlib.h>
#include <string.h>

#include "../core/tensor.h"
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
  void *arguments[]; // as written, with placeholders
} Boundary;

// Patching a node costs microseconds, which matter to a short program. It therefore gets several copies, and
// a caller that goes round a ring of buffers finds each set of pointers in place.
typedef struct {
  cudaGraphExec_t executable;
  void **pointers; // by slot
} Copy;

struct netc_graph {
  cudaGraph_t graph;
  Copy copies[NETC_POINTER_SETS];
  int copy_count, last_patched, slot_count;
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
  memcpy(boundary->arguments, arguments, (size_t)count * sizeof *arguments);
  graph->boundaries = boundary;
}

static bool is_bound(const netc_run *run, const netc_graph *graph, const Copy *copy) {
  const size_t inputs = (size_t)netc_description.input_count, results = (size_t)graph->slot_count - inputs;
  return memcmp(copy->pointers, run->inputs, inputs * sizeof(void *)) == 0 &&
         memcmp(copy->pointers + inputs, run->results, results * sizeof(void *)) == 0;
}

static void note_binding(const netc_run *run, const netc_graph *graph, const Copy *copy) {
  const size_t inputs = (size_t)netc_description.input_count, results = (size_t)graph->slot_count - inputs;
  memcpy(copy->pointers, run->inputs, inputs * sizeof(void *));
  memcpy(copy->pointers + inputs, run->results, results * sizeof(void *));
}

static void patch(netc_run *run, const Copy *copy, const Boundary *boundary) {
  void *values[NETC_MAX_ARGUMENTS], *addresses[NETC_MAX_ARGUMENTS + 1];
  bool changed = false;
  for (int i = 0; i < boundary->count; i++) {
    values[i] = resolve(run->inputs, run->results, boundary->arguments[i]);
    changed |= values[i] != resolve((const void *const *)copy->pointers,
                                    copy->pointers + netc_description.input_count, boundary->arguments[i]);
    addresses[i] = &values[i];
  }
  if (!changed)
    return;
  addresses[boundary->count] = NULL;
  struct cudaKernelNodeParams parameters = {.func = (void *)boundary->kernel,
                                            .gridDim = {boundary->grid.blocks, boundary->grid.parts, 1},
                                            .blockDim = {boundary->grid.threads, 1, 1},
                                            .sharedMemBytes = boundary->grid.shared_bytes,
                                            .kernelParams = addresses};
  netc_cuda_check(run, cudaGraphExecKernelNodeSetParams(copy->executable, boundary->node, &parameters),
                  "give a kernel new pointers");
}

// The copy that has the run's pointers, or else the next in turn, patched.
static const Copy *bound_copy(netc_run *run, netc_graph *graph) {
  for (int i = 0; i < graph->copy_count; i++)
    if (!graph->boundaries || is_bound(run, graph, &graph->copies[i]))
      return &graph->copies[i];
  graph->last_patched = graph->last_patched + 1 < graph->copy_count ? graph->last_patched + 1 : 0;
  const Copy *copy = &graph->copies[graph->last_patched];
  for (const Boundary *boundary = graph->boundaries; boundary; boundary = boundary->next)
    patch(run, copy, boundary);
  note_binding(run, graph, copy);
  for (int slot = 0; run->device->status && slot < graph->slot_count; slot++)
    copy->pointers[slot] = placeholder(slot); // equal to no pointer, so all is patched again
  return copy;
}

void netc_graph_replay(netc_run *run, netc_graph *graph) {
  const Copy *copy = bound_copy(run, graph);
  if (!run->device->status)
    netc_cuda_check(run, cudaGraphLaunch(copy->executable, run->device->stream), "launch a program");
}

// Makes lane `to` wait for all that is on lane `from`.
static void order_lanes(netc_run *run, int from, int to) {
  netc_device *device = run->device;
  netc_cuda_check(run, cudaEventRecord(device->junction, device->lanes[from]), "mark a lane");
  netc_cuda_check(run, cudaStreamWaitEvent(device->lanes[to], device->junction, 0), "join two lanes");
}

static void fork_lanes(netc_run *run) {
  run->device->lane = 0;
  for (int lane = 0; lane < NETC_LANE_COUNT; lane++) {
    run->device->is_fenced[lane] = true;
    if (lane)
      order_lanes(run, 0, lane);
  }
}

static void join_lanes(netc_run *run) {
  for (int lane = 1; lane < NETC_LANE_COUNT; lane++)
    order_lanes(run, lane, 0);
  run->device->lane = 0;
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
  fork_lanes(run);
}

static netc_graph *unless_failed(const netc_run *run, netc_graph *graph) {
  if (!run->device->status)
    return graph;
  netc_graph_destroy(graph);
  return NULL;
}

static cudaError_t add_copy(netc_graph *graph) {
  cudaError_t error = cudaGraphInstantiate(&graph->copies[graph->copy_count].executable, graph->graph,
                                           cudaGraphInstantiateFlagUseNodePriority);
  graph->copy_count += error == cudaSuccess;
  return error;
}

netc_graph *netc_graph_end(netc_run *run) {
  netc_device *device = run->device;
  netc_graph *graph = device->recording;
  if (!graph)
    return NULL;
  join_lanes(run);
  device->recording = NULL;
  netc_cuda_check(run, cudaStreamEndCapture(device->lanes[0], &graph->graph), "record a graph");
  if (!device->status)
    netc_cuda_check(run, add_copy(graph), "instantiate a graph");
  return unless_failed(run, graph);
}

// CUDA allows only one copy of a graph in which a library allocates memory.
static void bind_copies(netc_run *run, netc_graph *graph, int wanted) {
  while (graph->copy_count < wanted && add_copy(graph) == cudaSuccess) {
  }
  cudaGetLastError();
  const int count = graph->copy_count;
  void **pointers = netc_cuda_resize(run, NULL, (size_t)(count * graph->slot_count) * sizeof *pointers);
  for (int i = 0; pointers && i < count; i++) {
    graph->copies[i].pointers = pointers + i * graph->slot_count;
    note_binding(run, graph, &graph->copies[i]);
  }
}

static void move_to_next_batch(netc_run *run, void **inputs) {
  join_lanes(run);
  fork_lanes(run);
  for (int slot = 0; slot < netc_description.input_count; slot++)
    if (netc_description.inputs[slot].batched)
      inputs[slot] = (char *)inputs[slot] + netc_tensor_bytes(&netc_description.inputs[slot]);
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
  const int batches = run->is_series && body == program->execute ? NETC_SERIES_BATCHES : 1;
  for (int batch = 0; batch < batches && !run->device->status; batch++) {
    if (batch)
      move_to_next_batch(run, placeholders);
    body(&stand_in);
  }
  free(placeholders);
  netc_graph *graph = netc_graph_end(run);
  if (graph && graph->boundaries) {
    graph->slot_count = slot_count;
    bind_copies(run, graph,
                program->step_count <= NETC_SHORT_PROGRAM_STEPS && batches == 1 ? NETC_POINTER_SETS : 1);
  }
  return unless_failed(run, graph);
}

void netc_graph_destroy(netc_graph *graph) {
  if (!graph)
    return;
  while (graph->boundaries) {
    Boundary *next = graph->boundaries->next;
    free(graph->boundaries);
    graph->boundaries = next;
  }
  for (int i = 0; i < graph->copy_count; i++)
    cudaGraphExecDestroy(graph->copies[i].executable);
  free(graph->copies[0].pointers);
  if (graph->graph)
    cudaGraphDestroy(graph->graph);
  free(graph);
}
