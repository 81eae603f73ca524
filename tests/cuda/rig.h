// A CUDA device without a net, on which a test records and runs programs of its own.
#ifndef TESTS_CUDA_RIG_H
#define TESTS_CUDA_RIG_H

#include "cuda/tuning.h"
#include "cuda/workspace.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { RIG_ELEMENTS = 1 << 16, RIG_STEPS = 4, RIG_ARENA_BYTES = 1 << 24 };

// NETC_PREDICT is `body`. It has one input and one result, of RIG_ELEMENTS ints, and RIG_STEPS steps.
typedef struct {
  netc_run run;
  const void *input;
  void *result;
  char message[NETC_MESSAGE_BYTES];
  void *allocations[16];
  int allocation_count;
} Rig;

// Ends the program where there is no device.
Rig *open_rig(void (*body)(netc_run *run), const netc_options *options);
void close_rig(Rig *rig);

// The memory is full of NaN, and lasts until rewind_rig or close_rig.
void *rig_allocate(Rig *rig, size_t bytes);
void rewind_rig(Rig *rig);

bool is_emulated(void);

#ifdef __cplusplus
}
#endif

#endif
