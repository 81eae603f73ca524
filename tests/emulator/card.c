// The emulated card: what it says about itself, and its memory.
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator.h"

enum { MULTIPROCESSORS = 24, PAGE = 4096, ALIGNMENT = 256 };

static const size_t memory_bytes = (size_t)8 << 30;

typedef struct Allocation {
  struct Allocation *next;
  char *pages, *start;
  size_t mapped, bytes;
} Allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Allocation *allocations;
static atomic_long held;

void emulator_abort(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("emulator: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  abort();
}

void *emulator_acquire(size_t bytes) {
  void *resource = calloc(1, bytes);
  held += resource != NULL;
  return resource;
}

void emulator_release(void *resource) {
  held -= resource != NULL;
  free(resource);
}

// Timing would only repeat each call many times.
__attribute__((constructor)) static void start(void) {
  setenv("NETC_ENGINES", "likeliest", false);
}

__attribute__((destructor)) static void look_for_leaks(void) {
  if (held)
    emulator_abort("%ld allocations, streams, events or graphs were never destroyed", (long)held);
}

cudaError_t cudaGetDeviceCount(int *count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return device ? cudaErrorInvalidDevice : cudaSuccess;
}

cudaError_t cudaGetLastError(void) {
  return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "the emulator refuses it";
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
  switch (attribute) {
  case cudaDevAttrMultiProcessorCount: *value = MULTIPROCESSORS; break;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = EMULATOR_SHARED_BYTES; break;
  case cudaDevAttrComputeCapabilityMajor: *value = 8; break;
  default: *value = 0;
  }
  return cudaSetDevice(device);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
  *properties = (struct cudaDeviceProp){.name = "emulator", .multiProcessorCount = MULTIPROCESSORS};
  return cudaSetDevice(device);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
  *available = *total = memory_bytes;
  return cudaSuccess;
}

// The memory ends close to a page that cannot be touched.
cudaError_t cudaMalloc(void **memory, size_t bytes) {
  const size_t used = (bytes + PAGE - 1) / PAGE * PAGE;
  char *pages = bytes > memory_bytes
                    ? MAP_FAILED
                    : mmap(NULL, used + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    return cudaErrorMemoryAllocation;
  Allocation *allocation = emulator_acquire(sizeof *allocation);
  if (!allocation || mprotect(pages + PAGE, used, PROT_READ | PROT_WRITE) != 0) {
    munmap(pages, used + 2 * PAGE);
    emulator_release(allocation);
    return cudaErrorMemoryAllocation;
  }
  *memory = (char *)memset(pages + PAGE, 0xff, used) + (used - bytes) / ALIGNMENT * ALIGNMENT;
  pthread_mutex_lock(&lock);
  *allocation = (Allocation){allocations, pages, *memory, used + 2 * PAGE, bytes};
  allocations = allocation;
  pthread_mutex_unlock(&lock);
  return cudaSuccess;
}

static Allocation **link_to(const void *pointer) {
  Allocation **link = &allocations;
  while (*link && (uintptr_t)pointer - (uintptr_t)(*link)->start >= (*link)->bytes)
    link = &(*link)->next;
  return link;
}

cudaError_t cudaFree(void *memory) {
  if (!memory)
    return cudaSuccess;
  pthread_mutex_lock(&lock);
  Allocation **link = link_to(memory), *allocation = *link;
  if (!allocation || allocation->start != memory)
    emulator_abort("cudaFree was given what cudaMalloc did not return");
  *link = allocation->next;
  pthread_mutex_unlock(&lock);
  munmap(allocation->pages, allocation->mapped);
  emulator_release(allocation);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer) {
  pthread_mutex_lock(&lock);
  *attributes = (struct cudaPointerAttributes){.type = *link_to(pointer) ? cudaMemoryTypeDevice
                                                                         : cudaMemoryTypeUnregistered};
  pthread_mutex_unlock(&lock);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
  *memory = emulator_acquire(bytes);
  return *memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void *memory) {
  emulator_release(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
  (void)kind;
  memcpy(to, from, bytes);
  return cudaSuccess;
}
