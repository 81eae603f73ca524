// Starts a hand-written kernel, with its arguments checked against its parameters.
#ifndef NETC_CUDA_START_CUH
#define NETC_CUDA_START_CUH

#include "context.h"

template <typename T> struct netc_exactly { using type = T; };

template <typename... Parameters>
static void netc_start(netc_run *run, void (*kernel)(Parameters...), const netc_geometry &geometry,
                       typename netc_exactly<Parameters>::type... arguments) {
  if (!netc_cuda_is_live(run))
    return;
  cudaError_t error =
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)geometry.shared_bytes);
  void *addresses[] = {(void *)&arguments..., nullptr};
  if (netc_cuda_check(run, error, "give a kernel its shared memory"))
    netc_cuda_start(run, (const void *)kernel, &geometry, addresses);
}

#endif
