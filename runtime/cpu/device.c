// The CPU as a device: its memory is the host's, and its work is done when a call returns.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // for madvise
#endif
#include "../core/device.h"

#include "parallel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

enum { HUGE_PAGE = 2 << 20 };

typedef struct netc_device {
  char *message;
  // While profiling: where the next step's time goes, and when the step began.
  double *milliseconds;
  struct timespec began;
} netc_device;

static int out_of_memory(char *message, size_t bytes) {
  snprintf(message, NETC_MESSAGE_BYTES, "out of memory: %zu bytes could not be allocated", bytes);
  return NETC_ERROR_MEMORY;
}

int netc_device_open(netc_run *run, const netc_options *options, char message[NETC_MESSAGE_BYTES]) {
  run->device = calloc(1, sizeof *run->device);
  if (!run->device)
    return out_of_memory(message, sizeof *run->device);
  run->device->message = message;
#ifdef _OPENMP
  run->threads = options->threads ? options->threads : omp_get_max_threads();
  if (run->threads > NETC_MAX_THREADS)
    run->threads = NETC_MAX_THREADS;
#else
  (void)options;
  run->threads = 1;
#endif
  void *scratch = NULL;
  const int status = netc_device_allocate(run, netc_device_own_bytes(run), &scratch);
  run->scratch = scratch;
  return status;
}

void netc_device_close(netc_run *run) {
  free(run->scratch);
  free(run->device);
  run->scratch = NULL;
  run->device = NULL;
}

// Huge pages save address translations, and fill the cache's sets evenly. The system is free to refuse them.
int netc_device_allocate(netc_run *run, size_t bytes, void **memory) {
  const size_t unit = bytes < HUGE_PAGE ? NETC_ALIGNMENT : HUGE_PAGE, size = (bytes / unit + 1) * unit;
  *memory = aligned_alloc(unit, size);
#ifdef MADV_HUGEPAGE
  if (*memory && unit == HUGE_PAGE)
    madvise(*memory, bytes / unit * unit, MADV_HUGEPAGE);
#endif
  return *memory ? NETC_OK : out_of_memory(run->device->message, bytes);
}

void netc_device_free(netc_run *run, void *memory) {
  (void)run;
  free(memory);
}

size_t netc_device_own_bytes(const netc_run *run) {
  return (size_t)run->threads * NETC_SCRATCH_BYTES;
}

const char *netc_device_choices(netc_run *run) {
  (void)run;
  return "";
}

bool netc_device_reaches(netc_run *run, const void *pointer) {
  (void)run;
  return pointer != NULL;
}

int netc_device_copy(netc_run *run, void *to, const void *from, size_t bytes) {
  (void)run;
  memcpy(to, from, bytes);
  return NETC_OK;
}

int netc_device_zero(netc_run *run, void *memory, size_t bytes) {
  (void)run;
  memset(memory, 0, bytes);
  return NETC_OK;
}

int netc_device_wait(netc_run *run) {
  (void)run;
  return NETC_OK;
}

int netc_device_rehearse(netc_run *run, netc_program_kind kind, bool prepare) {
  (void)run, (void)kind, (void)prepare;
  return NETC_OK;
}

int netc_device_prepare(netc_run *run, netc_program_kind kind) {
  if (netc_description.programs[kind].prepare)
    netc_description.programs[kind].prepare(run);
  return NETC_OK;
}

int netc_device_execute(netc_run *run, netc_program_kind kind, bool prepare) {
  if (prepare)
    netc_device_prepare(run, kind);
  netc_description.programs[kind].execute(run);
  return NETC_OK;
}

static void time_step(netc_run *run) {
  netc_device *device = run->device;
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  *device->milliseconds++ = (double)(now.tv_sec - device->began.tv_sec) * 1e3 +
                            (double)(now.tv_nsec - device->began.tv_nsec) * 1e-6;
  device->began = now;
}

int netc_device_profile(netc_run *run, netc_program_kind kind, double *milliseconds) {
  run->device->milliseconds = milliseconds;
  timespec_get(&run->device->began, TIME_UTC);
  run->tick = time_step;
  const int status = netc_device_execute(run, kind, false);
  run->tick = NULL;
  return status;
}

netc_peaks netc_device_peaks(netc_run *run) {
  (void)run;
  return (netc_peaks){0};
}
