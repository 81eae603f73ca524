// Starts a hand-written kernel, with its arguments checked against its parameters.
#ifndef NETC_CUDA_START_CUH
#define NETC_CUDA_START_CUH

#include "context.h"

template <typename T> struct netc_exactly { using type = T; };

template <typename... Parameters>
static void netc_start(netc_run *run, void (*kernel)(Parameters...), const netc_geometry &geometry,
                       typename netc_exactly<Parameters>::type... arguments) {
  void *addresses[] = {(void *)&arguments..., nullptr};
  cudaFuncAttributes attributes;
  if (netc_cuda_is_live(run) &&
      netc_cuda_check(run, cudaFuncGetAttributes(&attributes, kernel), "load a kernel"))
    netc_cuda_start(run, (const void *)kernel, &attributes, &geometry, addresses);
}

#endif
