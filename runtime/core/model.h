// A model: one net's memory on one device. The generated header's typed calls and the standalone executable
// are both clients of this interface. `netc emit` replaces the prefix `netc` with the net's name.
#ifndef NETC_CORE_MODEL_H
#define NETC_CORE_MODEL_H

#include "api.h"
#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

// Runs a program on one batch of at most netc_description.batch rows. Pointers are by slot, into host or
// device memory; a NULL result is not written, nor is any where `results` is NULL. The call waits, and
// returns a fault that it met, only where a result goes to the host, or on cpu.
int netc_run_batch(netc_model *model, netc_program_kind kind, int64_t rows, const void *const *inputs,
                   void *const *results);

// The same for any number of rows. The batches' results are joined along axis 0.
int netc_run_rows(netc_model *model, netc_program_kind kind, int64_t rows, const void *const *inputs,
                  void *const *results);

// Copies a state to or from the host, in row-major order and its own type.
int netc_read_state(netc_model *model, const netc_state *state, void *elements);
int netc_write_state(netc_model *model, const netc_state *state, const void *elements);
int netc_read_control(netc_model *model, int32_t words[NETC_CONTROL_COUNT]);
int netc_write_control(netc_model *model, const int32_t words[NETC_CONTROL_COUNT]);

// Times each of the program's steps on a whole batch.
int netc_profile(netc_model *model, netc_program_kind kind, const void *const *inputs, double *milliseconds);

// All the device memory that the model has allocated.
size_t netc_memory_bytes(const netc_model *model);

// For the calls of device.h, whose failures netc_error then explains.
netc_run *netc_run_of(netc_model *model);

// The metadata, as JSON, of the file that the weights were loaded or baked from, or NULL. The model frees
// what it is given to keep.
const char *netc_metadata_of(const netc_model *model);
void netc_keep_metadata(netc_model *model, char *metadata);

// Sets what netc_error returns, and returns `status`.
int netc_fail(netc_model *model, int status, const char *format, ...) __attribute__((format(printf, 3, 4)));

// What `--weights` baked in. The compiler defines it for every net.
typedef struct {
  const char *weights;  // an image of run->weights, or NULL
  const char *metadata; // the file's, as JSON, or NULL
} netc_baking;

extern const netc_baking netc_baked;

static inline bool netc_has_baked_weights(void) {
  return netc_baked.weights != NULL;
}

#ifdef __cplusplus
}
#endif

#endif
