#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*current_body)(netc_run *run);

static void execute(netc_run *run) {
  current_body(run);
}

static const netc_tensor numbers = {"numbers", NETC_TYPE_I32, 1, {RIG_ELEMENTS}, false};
static const netc_port port = {&numbers, true, 0};

const netc_net netc_description = {
    .name = "rig",
    .target = "cuda",
    .precision = RIG_PRECISION,
    .arch = "test",
    .inputs = &numbers,
    .input_count = 1,
    .arena_bytes = RIG_ARENA_BYTES,
    .programs[NETC_PREDICT] = {
        .execute = execute, .inputs = &port, .results = &port, .result_count = 1, .step_count = RIG_STEPS}};

static void require(bool condition, const char *message) {
  if (!condition) {
    fprintf(stderr, "%s\n", message);
    exit(1);
  }
}

Rig *open_rig(void (*body)(netc_run *run), const netc_options *options) {
  const char *obstacle = netc_device_obstacle(0);
  require(!obstacle, obstacle);
  Rig *rig = calloc(1, sizeof *rig);
  current_body = body;
  rig->run = (netc_run){.inputs = &rig->input, .results = &rig->result};
  require(!netc_device_open(&rig->run, options, rig->message), rig->message);
  rig->run.arena = rig_allocate(rig, RIG_ARENA_BYTES);
  return rig;
}

void close_rig(Rig *rig) {
  rewind_rig(rig);
  netc_device_free(&rig->run, rig->run.arena);
  netc_device_close(&rig->run);
  free(rig);
}

void *rig_allocate(Rig *rig, size_t bytes) {
  void **memory = &rig->allocations[rig->allocation_count++];
  require(!netc_device_allocate(&rig->run, bytes, memory), rig->message);
  cudaMemsetAsync(*memory, 0xff, bytes, rig->run.device->stream);
  require(!netc_device_wait(&rig->run), rig->message);
  return *memory;
}

void rewind_rig(Rig *rig) {
  while (rig->allocation_count > 1)
    netc_device_free(&rig->run, rig->allocations[--rig->allocation_count]);
}

bool is_emulated(void) {
  struct cudaDeviceProp card;
  return cudaGetDeviceProperties(&card, 0) == cudaSuccess && strcmp(card.name, "emulator") == 0;
}
