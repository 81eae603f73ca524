// What a generated program is given when it runs.
#ifndef NETC_CORE_RUN_H
#define NETC_CORE_RUN_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

struct netc_run {
  // Three regions, aligned to NETC_ALIGNMENT. NETC_PREDICT's `execute` only reads the first two, so models
  // that just predict can share them.
  char *weights, *prepared, *arena;
  // By slot, in the device's memory, never NULL where used, and on cuda aligned to 16 bytes.
  const void **inputs;
  void **results;
  int threads;                 // on cpu, how many a kernel may use
  char *scratch;               // on cpu, NETC_SCRATCH_BYTES for each of them
  struct netc_device *device;  // the target's own: streams, library handles
  struct netc_team *team;      // the processes that it trains with, or NULL
  void (*tick)(netc_run *run); // set while profiling
};

// Follows each step of a program.
static inline void netc_tick(netc_run *run) {
  if (run->tick)
    run->tick(run);
}

#ifdef __cplusplus
}
#endif

#endif
