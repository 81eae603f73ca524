// The calls that the library of every net has. `netc emit` copies them into the net's own header.
#ifndef NETC_CORE_API_H
#define NETC_CORE_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Every call that returns an int returns one of these.
typedef enum {
  NETC_OK,
  NETC_ERROR_ARGUMENT, // a missing input, an unknown weight, a short batch that would mix rows
  NETC_ERROR_MEMORY,   // too little memory, on the host or on the device
  NETC_ERROR_DEVICE,   // no GPU or driver, the wrong architecture, a failed launch
  NETC_ERROR_FILE,     // a file that cannot be read or written, or does not fit the net
  NETC_ERROR_FAULT     // found while running: an id out of range, a loss that is not finite
} netc_status;

enum { NETC_MESSAGE_BYTES = 512 };

// A model is the net's weights and working memory on one device. One thread at a time may use it; models on
// different threads are independent. No call keeps a pointer to the caller's data once its work is done.
typedef struct netc_model netc_model;

// Zero gives each option its default.
typedef struct {
  int device;    // which GPU
  void *stream;  // the cudaStream_t to work on; by default, one of the model's own
  uint64_t seed; // of fresh weights, dropout and all other random numbers
  int threads;   // on the CPU, how many a call may use; by default, as many as OpenMP offers
  int64_t steps; // the total that a schedule sees as `steps`; by default 2^31 - 1
  char *message; // NETC_MESSAGE_BYTES in which netc_create explains a failure

  // Memory on the device for all tensors. It stays the caller's, and must outlive every model that uses it.
  void *arena;
  size_t arena_bytes;

  // A frozen model on the same device, whose weights this one reads instead of having its own.
  const netc_model *share;

  // On a GPU, netc_create records the programs, and times the engines for each problem that this machine has
  // not yet met.
  int is_lazy; // leaves that to each program's first call, which then waits and allocates
  void (*on_tuning)(void *context, int done, int total); // is told how far that has come
  void *context;
  const char *choices; // an earlier model's netc_choices, so that this one gives the same bits
} netc_options;

// Allocates what the model needs. Its weights are those baked in, or else fresh from the seed. `options` may
// be NULL. After a failure *model is NULL, and there is nothing to destroy.
int netc_create(netc_model **model, const netc_options *options);

// Waits for the model's work, and frees it. Shared weights last until their last user goes. NULL is ignored.
void netc_destroy(netc_model *model);

// Explains the model's last failure, in text that lasts until its next call. For NULL, it says what keeps
// this machine from creating a model.
const char *netc_error(const netc_model *model);

// Waits for all work so far. Returns, and clears, a fault that it met; from a fault until then, no step
// changes a weight.
int netc_sync(netc_model *model);

// Copy one weight to or from the host, as real numbers in PyTorch's layout. `count` is its number of
// elements.
int netc_get_weight(netc_model *model, const char *name, void *values, size_t count);
int netc_set_weight(netc_model *model, const char *name, const void *values, size_t count);

// Makes the weights read-only for good. Other models may then share them, and be created on any thread.
int netc_freeze(netc_model *model);

// What was chosen by timing so far, as text that lasts until the model's next call.
const char *netc_choices(netc_model *model);

// Read and write a safetensors file of the weights, by name. A failure changes no weight and spoils no file.
// These two alone need Jansson: link with -ljansson.
int netc_load(netc_model *model, const char *path);
int netc_save(netc_model *model, const char *path);

#ifdef __cplusplus
}
#endif

#endif
