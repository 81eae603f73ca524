// NCCL's calls on top of MPI, so that several processes can train on the emulator.
#include <mpi.h>
#include <nccl.h>
#include <stdint.h>

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  *id = (ncclUniqueId){{0}};
  return ncclSuccess;
}

// A communicator of Open MPI is a pointer too.
ncclResult_t ncclCommInitRank(ncclComm_t *link, int size, ncclUniqueId id, int rank) {
  (void)size, (void)id;
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, (MPI_Comm *)link);
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t link) {
  MPI_Comm_free((MPI_Comm *)&link);
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclSuccess ? "no error" : "the launch failed";
}

const char *ncclGetLastError(ncclComm_t link) {
  (void)link;
  return "";
}

static void sum(const void *parts, void *sums, void *count, MPI_Datatype type, MPI_Comm link) {
  MPI_Allreduce(parts, sums, (int)(intptr_t)count, type, MPI_SUM, link);
}

// It is a kernel of one thread, which a graph records like any other.
ncclResult_t ncclAllReduce(const void *parts, void *sums, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t link, cudaStream_t stream) {
  MPI_Datatype element = type == ncclDouble ? MPI_DOUBLE : MPI_FLOAT;
  const cudaLaunchConfig_t one = {.gridDim = {1, 1, 1}, .blockDim = {1, 1, 1}, .stream = stream};
  void *arguments[] = {&parts, &sums, &count, &element, &link, NULL};
  return op == ncclSum && cudaLaunchKernelExC(&one, sum, arguments) == cudaSuccess ? ncclSuccess
                                                                                   : ncclInvalidUsage;
}
