// Finds the fastest engine for one call.
#ifndef NETC_CUDA_CONTEST_H
#define NETC_CUDA_CONTEST_H

#include "tuning.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const netc_family *family; // NULL for none
  netc_recipe recipe;
  void *built;
} netc_engine;

// Builds the engine that `family` and `recipe` name and runs it once, as libraries need before a capture. An
// engine that declines or fails to start is destroyed, and is no failure of the run.
bool netc_engine_try(netc_run *run, const netc_call *call, netc_engine *engine);
void netc_engine_destroy(netc_engine *engine);

// The likeliest engine that serves the call, from the family of that name, or for NULL from any. A tiny call
// then gets no library.
netc_engine netc_first_engine(netc_run *run, const netc_call *call, const char *name);

netc_engine netc_fastest_engine(netc_run *run, const netc_call *call);

// Milliseconds for one call in a row of `repeats`.
double netc_engine_time(netc_run *run, const netc_call *call, const netc_engine *engine, int repeats);

#ifdef __cplusplus
}
#endif

#endif
