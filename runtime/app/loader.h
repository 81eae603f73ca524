// Reads rows into memory on threads of its own, while the caller goes on.
#ifndef NETC_APP_LOADER_H
#define NETC_APP_LOADER_H

#include <pthread.h>
#include <stdatomic.h>

#include "../core/order.h"
#include "dataset.h"

enum { NETC_MOST_LOADERS = 32 };

typedef struct {
  // The caller sets these. Each batched input's rows go to `memory` plus its slot's offset.
  const netc_dataset *dataset;
  netc_order order;
  int64_t position, count;
  char *memory;
  const size_t *offsets;

  pthread_t threads[NETC_MOST_LOADERS];
  int thread_count;
  int64_t slice_rows;
  atomic_llong next_slice;
  atomic_bool has_failed;
  netc_problem problem;
} netc_loading;

void netc_begin_loading(netc_loading *loading);

// Joins in the work, and returns when it is done.
bool netc_finish_loading(netc_loading *loading, netc_problem *problem);
void netc_cancel_loading(netc_loading *loading);

#endif
