// A model: one net's memory on one device. The generated header's typed calls and the standalone executable
// are both clients of this interface. `netc emit` replaces the prefix `netc` with the net's name.
#ifndef NETC_CORE_MODEL_H
#define NETC_CORE_MODEL_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  NETC_OK,
  NETC_ERROR_ARGUMENT, // a missing input, an unknown weight, a short batch that would mix rows
  NETC_ERROR_MEMORY,
  NETC_ERROR_DEVICE, // no GPU or driver, the wrong architecture, a failed launch
  NETC_ERROR_FILE,
  NETC_ERROR_FAULT // found while running: an id out of range, a loss that is not finite
} netc_status;

typedef struct {
  int device;
  void *stream; // a cudaStream_t, or NULL for one of the model's own
  uint64_t seed;
  int threads;   // 0 for as many as OpenMP offers
  int64_t steps; // the training run's total, for schedules
  void *arena;   // the device's memory for all three regions of a run, or NULL to have it allocated
  size_t arena_bytes;
} netc_options;

typedef struct netc_model netc_model;

// The weights start as those baked in, or else fresh from the seed. `options` may be NULL.
int netc_create(netc_model **model, const netc_options *options);
void netc_destroy(netc_model *model);
const char *netc_error(const netc_model *model);

// Runs a program on one batch of at most netc_description.batch rows. Pointers are by slot, into host or
// device memory; a NULL result is not written. With device pointers alone, the work is only enqueued.
int netc_run_batch(netc_model *model, netc_program_kind kind, int64_t rows, const void *const *inputs,
                   void *const *results);

// Waits for all work so far. Returns, and clears, a fault that it met.
int netc_sync(netc_model *model);

// Copies a state to or from the host, in row-major order and its own type.
int netc_read_state(netc_model *model, const netc_state *state, void *elements);
int netc_write_state(netc_model *model, const netc_state *state, const void *elements);
int netc_read_control(netc_model *model, int32_t words[NETC_CONTROL_COUNT]);
int netc_write_control(netc_model *model, const int32_t words[NETC_CONTROL_COUNT]);

// Times each of the program's steps on a whole batch.
int netc_profile(netc_model *model, netc_program_kind kind, const void *const *inputs, double *milliseconds);

// All the device memory that the model has allocated.
size_t netc_memory_bytes(const netc_model *model);

bool netc_has_baked_weights(void);

#ifdef __cplusplus
}
#endif

#endif
