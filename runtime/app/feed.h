// Brings a data set to the device, in chunks of several batches. Data that will be read again stays there if
// it fits, and chunks are gathered from it; otherwise each is loaded while the device works on the last.
#ifndef NETC_APP_FEED_H
#define NETC_APP_FEED_H

#include "../core/transfer.h"
#include "loader.h"
#include "processes.h"

typedef struct {
  netc_model *model;
  const netc_dataset *dataset;
  int64_t chunk_rows;
  size_t chunk_bytes;
  size_t *offsets;     // by slot, within a chunk
  void **kept;         // by slot, on the device: a whole input, or all rows of resident data
  void *gathered;      // the chunk, where the data is resident
  const void **inputs; // by slot: what netc_take_rows has handed out
  netc_trays trays;
  int next_tray;
  netc_loading loading;
  netc_order order;
  int64_t position, end; // of the rows that are not in a chunk yet
  const char *chunk;
  int64_t taken, filled; // rows of the chunk
} netc_feed;

// The rows of a batch. A net without batched inputs counts as having one row.
static inline int64_t netc_batch_rows(void) {
  return netc_description.batch ? netc_description.batch : 1;
}

// The rows of a training step, in all processes together.
static inline int64_t netc_step_rows(void) {
  return netc_description.batch * netc_self.count;
}

// The rows of an epoch. Without batched data, it is one batch.
static inline int64_t netc_dataset_rows(const netc_dataset *dataset) {
  return dataset->rows ? dataset->rows : netc_batch_rows();
}

// `total_rows` is how many will be taken in all. Closing is safe after a failure, and on a zeroed feed.
bool netc_open_feed(netc_feed *feed, netc_model *model, const netc_dataset *dataset, int64_t total_rows,
                    netc_problem *problem);
void netc_close_feed(netc_feed *feed);

// Starts on the positions of an order from `position` up to `end`.
void netc_start_feed(netc_feed *feed, netc_order order, int64_t position, int64_t end);

// Points feed->inputs at the next rows, and returns how many: whole batches until the end, and at most
// `most`. Returns 0 on failure.
int64_t netc_take_rows(netc_feed *feed, int64_t most, netc_problem *problem);

// Whether a call on the model or its device has succeeded; if not, the problem is the model's.
bool netc_succeeded(const netc_model *model, int status, netc_problem *problem);

#endif
