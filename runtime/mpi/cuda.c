// Sums between GPUs, by NCCL. They are recorded in a step's CUDA graph like any other call.
#include <nccl.h>

#include "../core/library.h"
#include "../cuda/graph.h"
#include "team.h"

// Some launchers show each process only its own GPU.
int netc_device_of(int local_rank) {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0 ? local_rank % count : 0;
}

static int refuse_link(netc_model *model, ncclResult_t result) {
  return netc_fail(model, NETC_ERROR_DEVICE, "NCCL cannot link the GPUs: %s. %s", ncclGetErrorString(result),
                   ncclGetLastError(NULL));
}

int netc_open_link(netc_model *model, netc_team *team) {
  ncclUniqueId id = {{0}};
  int result = team->rank == 0 ? (int)ncclGetUniqueId(&id) : ncclSuccess;
  MPI_Bcast(&result, 1, MPI_INT, 0, team->processes);
  if (result != ncclSuccess)
    return refuse_link(model, (ncclResult_t)result);
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, team->processes);

  int previous = 0;
  ncclComm_t link = NULL;
  cudaGetDevice(&previous);
  cudaSetDevice(netc_run_of(model)->device->ordinal);
  result = (int)ncclCommInitRank(&link, team->size, id, team->rank);
  cudaSetDevice(previous);
  team->link = link;
  MPI_Allreduce(MPI_IN_PLACE, &result, 1, MPI_INT, MPI_MAX, team->processes);
  return result == ncclSuccess ? NETC_OK : refuse_link(model, (ncclResult_t)result);
}

// The steps that were recorded while the model was alone have copies in place of sums.
int netc_use_link(netc_model *model) {
  netc_run *run = netc_run_of(model);
  netc_device *device = run->device;
  netc_graph **stale[] = {&device->execute[NETC_GRADIENTS], &device->execute[NETC_TRAIN]};
  for (size_t at = 0; at < sizeof stale / sizeof *stale; at++) {
    netc_graph_destroy(*stale[at]);
    *stale[at] = NULL;
  }
  return device->options.is_lazy ? NETC_OK : netc_device_rehearse(run, NETC_TRAIN, true);
}

void netc_close_link(netc_team *team) {
  if (team->link)
    ncclCommDestroy(team->link);
}

void netc_all_reduce(netc_run *run, const netc_bucket *bucket, const netc_real *parts, netc_real *sums,
                     void *workspace) {
  (void)workspace;
  const size_t count = (size_t)bucket->count;
  if (!netc_cuda_is_live(run))
    return;
  cudaStream_t lane = netc_cuda_stream(run);
  if (!run->team) {
    netc_cuda_check(run, cudaMemcpyAsync(sums, parts, count * sizeof *sums, cudaMemcpyDeviceToDevice, lane),
                    "copy a bucket");
    return;
  }
  const ncclDataType_t type = sizeof *sums == sizeof(double) ? ncclDouble : ncclFloat;
  const ncclResult_t result = ncclAllReduce(parts, sums, count, type, ncclSum, run->team->link, lane);
  if (result != ncclSuccess)
    netc_cuda_fail(run, NETC_ERROR_DEVICE, "NCCL cannot sum a bucket: %s", ncclGetErrorString(result));
}
