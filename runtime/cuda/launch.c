#include "launch.h"

#include "graph.h"

enum { PORTABLE_CLUSTER = 8 };

// Whether the next node would follow kernels alone: only those can let a kernel start early.
static bool follows_kernels(netc_run *run) {
  const cudaGraphNode_t *nodes;
  size_t count = netc_graph_frontier(run, &nodes);
  for (size_t i = 0; i < count; i++) {
    enum cudaGraphNodeType type;
    if (!netc_cuda_check(run, cudaGraphNodeGetType(nodes[i], &type), "inspect a graph") ||
        type != cudaGraphNodeTypeKernel)
      return false;
  }
  return count > 0;
}

// Limits only ever go to their maximum, so that one launch of a kernel cannot spoil another.
static void lift_limits(netc_run *run, const void *kernel, const struct cudaFuncAttributes *attributes,
                        const netc_geometry *geometry) {
  if ((int)geometry->shared_bytes > attributes->maxDynamicSharedSizeBytes) {
    int most = run->device->shared_bytes - (int)attributes->sharedSizeBytes;
    netc_cuda_check(run, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
                    "give a kernel its shared memory");
  }
  if (geometry->cluster > PORTABLE_CLUSTER)
    netc_cuda_check(run, cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
                    "give a kernel its cluster");
}

void netc_cuda_start(netc_run *run, const void *kernel, const struct cudaFuncAttributes *attributes,
                     const netc_geometry *geometry, void **addresses) {
  lift_limits(run, kernel, attributes, geometry);
  cudaLaunchAttribute options[2];
  cudaLaunchConfig_t config = {.gridDim = {geometry->blocks[0], geometry->blocks[1], geometry->blocks[2]},
                               .blockDim = {geometry->threads, 1, 1},
                               .dynamicSmemBytes = geometry->shared_bytes,
                               .stream = netc_cuda_stream(run),
                               .attrs = options};
  // What counts is the source's architecture: sm_80 code that the driver compiled for Hopper does not wait.
  if (geometry->together)
    options[config.numAttrs++] =
        (cudaLaunchAttribute){.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
  else if (attributes->ptxVersion >= 90 && follows_kernels(run))
    options[config.numAttrs++] =
        (cudaLaunchAttribute){.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                              .val.programmaticStreamSerializationAllowed = 1};
  if (geometry->cluster)
    options[config.numAttrs++] = (cudaLaunchAttribute){.id = cudaLaunchAttributeClusterDimension,
                                                       .val.clusterDim = {geometry->cluster, 1, 1}};
  netc_cuda_check(run, cudaLaunchKernelExC(&config, kernel, addresses), "launch a kernel");
}

void netc_launch(netc_run *run, const void *kernel, netc_grid grid, void **arguments, int count) {
  if (count > NETC_MAX_ARGUMENTS)
    netc_cuda_fail(run, NETC_ERROR_DEVICE, "a kernel has %d arguments; %d fit", count, NETC_MAX_ARGUMENTS);
  struct cudaFuncAttributes attributes;
  if (!netc_cuda_is_live(run) ||
      !netc_cuda_check(run, cudaFuncGetAttributes(&attributes, kernel), "load a kernel"))
    return;
  void *values[NETC_MAX_ARGUMENTS], *addresses[NETC_MAX_ARGUMENTS + 1];
  for (int i = 0; i < count; i++) {
    values[i] = netc_graph_resolve(run, arguments[i]);
    addresses[i] = &values[i];
  }
  addresses[count] = NULL;
  netc_geometry geometry = {.blocks = {grid.blocks, grid.parts, 1},
                            .threads = grid.threads,
                            .shared_bytes = grid.shared_bytes,
                            .cluster = grid.cluster};
  netc_cuda_start(run, kernel, &attributes, &geometry, addresses);
  if (netc_cuda_is_live(run))
    netc_graph_watch(run, kernel, grid, arguments, count);
}

static bool has_lanes(const netc_run *run) {
  return netc_cuda_is_live(run) && !run->device->one_lane;
}

void netc_lane(netc_run *run, int lane) {
  if (has_lanes(run))
    run->device->lane = lane;
}

static bool make_marks(netc_run *run, int count) {
  netc_device *device = run->device;
  if (count <= device->mark_count)
    return true;
  cudaEvent_t *marks = netc_cuda_resize(run, device->marks, (size_t)count * sizeof(cudaEvent_t));
  if (!marks)
    return false;
  device->marks = marks;
  for (; device->mark_count < count; device->mark_count++)
    if (!netc_cuda_check(run, cudaEventCreateWithFlags(&marks[device->mark_count], cudaEventDisableTiming),
                         "make an event"))
      return false;
  return true;
}

void netc_signal(netc_run *run, int mark) {
  if (has_lanes(run) && make_marks(run, mark + 1))
    netc_cuda_check(run, cudaEventRecord(run->device->marks[mark], netc_cuda_stream(run)), "mark a lane");
}

void netc_await(netc_run *run, int mark) {
  if (has_lanes(run) && make_marks(run, mark + 1))
    netc_cuda_check(run, cudaStreamWaitEvent(netc_cuda_stream(run), run->device->marks[mark], 0),
                    "join two lanes");
}
