// A batch of random inputs on the device, which a program can run without a fault.
#ifndef NETC_APP_MOCK_BATCH_H
#define NETC_APP_MOCK_BATCH_H

#include "feed.h"

typedef struct {
  netc_model *model;
  netc_program_kind kind;
  void **inputs; // by slot
  size_t bytes;
} netc_mock_batch;

// Freeing is safe after a failure.
bool netc_make_mock_batch(netc_mock_batch *batch, netc_model *model, netc_program_kind kind,
                          netc_problem *problem);
void netc_free_mock_batch(netc_mock_batch *batch);

// Enqueues the program on the batch. Returns a netc_status.
int netc_run_mock_batch(const netc_mock_batch *batch);

#endif
