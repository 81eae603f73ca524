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

// How many clusters of this geometry the card can run at once; none where it refuses them.
template <typename Kernel>
static int netc_clusters_that_fit(netc_run *run, Kernel *kernel, const netc_geometry &geometry) {
  cudaLaunchAttribute cluster = {};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {geometry.cluster, 1, 1};
  cudaLaunchConfig_t config = {geometry.cluster, geometry.threads, geometry.shared_bytes,
                               nullptr,          &cluster,         1};
  int clusters = 0;
  if (cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, run->device->shared_bytes) ||
      cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) ||
      cudaOccupancyMaxActiveClusters(&clusters, kernel, &config))
    cudaGetLastError(); // a refusal is an answer, and no failure
  return clusters;
}

#endif
