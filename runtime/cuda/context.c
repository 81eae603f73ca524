#include "context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool netc_cuda_fail(netc_run *run, int status, const char *format, ...) {
  netc_device *device = run->device;
  if (device->status)
    return false;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(device->failure, sizeof device->failure, format, arguments);
  va_end(arguments);
  device->status = status;
  return false;
}

bool netc_cuda_check(netc_run *run, cudaError_t error, const char *action) {
  if (error == cudaSuccess)
    return true;
  cudaGetLastError(); // or the caller's next check of its own work would find it
  int status = error == cudaErrorMemoryAllocation ? NETC_ERROR_MEMORY : NETC_ERROR_DEVICE;
  return netc_cuda_fail(run, status, "cannot %s: %s", action, cudaGetErrorString(error));
}

void *netc_cuda_resize(netc_run *run, void *memory, size_t bytes) {
  void *resized = memory ? realloc(memory, bytes) : calloc(1, bytes);
  if (!resized)
    netc_cuda_fail(run, NETC_ERROR_MEMORY, "the host is out of memory");
  return resized;
}

bool netc_cuda_copy(netc_run *run, void *to, const void *from, size_t bytes) {
  cudaStream_t stream = run->device->stream;
  return netc_cuda_check(run, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy memory") &&
         netc_cuda_check(run, cudaStreamSynchronize(stream), "finish the GPU's work");
}

int netc_cuda_report(netc_run *run) {
  netc_device *device = run->device;
  int status = device->status;
  if (status)
    memcpy(device->message, device->failure, NETC_MESSAGE_BYTES);
  device->status = NETC_OK;
  return status;
}

int netc_cuda_enter(netc_run *run) {
  int previous = run->device->ordinal;
  cudaGetDevice(&previous);
  if (previous != run->device->ordinal)
    netc_cuda_check(run, cudaSetDevice(run->device->ordinal), "use the GPU");
  return previous;
}

int netc_cuda_leave(netc_run *run, int previous) {
  if (previous != run->device->ordinal)
    cudaSetDevice(previous);
  return netc_cuda_report(run);
}
