// Finds what keeps this machine from running a net that was built for NETC_COMPUTE_CAPABILITY.
#include "context.h"

#define QUOTED(number) #number
#define SPELLED(number) QUOTED(number)

// Code for one card's own instructions runs on no other. Other code is compiled again by the driver.
static bool runs_on(int capability) {
#ifdef NETC_EXACT_CAPABILITY
  return capability == NETC_COMPUTE_CAPABILITY;
#else
  return capability >= NETC_COMPUTE_CAPABILITY;
#endif
}

const char *netc_device_obstacle(int device) {
  int count = 0, driver = 0, major = 0, minor = 0;
  cudaError_t error = cudaGetDeviceCount(&count);
  cudaDriverGetVersion(&driver);
  if (!driver || error == cudaErrorStubLibrary)
    return "this net was built for an NVIDIA GPU, and there is no driver for one; install it, or build with "
           "--target cpu";
  if (error == cudaErrorInsufficientDriver)
    return "the NVIDIA driver is older than the CUDA Toolkit that built this net; update the driver";
  if (error == cudaErrorNoDevice)
    return "the NVIDIA driver finds no GPU; check CUDA_VISIBLE_DEVICES, or build with --target cpu";
  if (error != cudaSuccess)
    return cudaGetErrorString(error);
  if (device < 0 || device >= count)
    return "there is no GPU with that number; they count from 0, among those in CUDA_VISIBLE_DEVICES";
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
  if (!runs_on(10 * major + minor))
    return "this GPU cannot run a net that was built for sm_" SPELLED(
        NETC_COMPUTE_CAPABILITY) "; build it again on this machine, or with another --arch";
  return NULL;
}
