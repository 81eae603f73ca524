// The DATA of a command line, as a source for each input that a program reads.
#ifndef NETC_APP_DATASET_H
#define NETC_APP_DATASET_H

#include "../io/source.h"
#include "arguments.h"

typedef struct {
  netc_source *sources; // by slot; `input` is NULL in those that are not open
  char **paths;
  int64_t rows; // of the batched inputs, or 0 where none is open
} netc_dataset;

// `classes` is an object with the list of classes of each input that has one. Lists that are there already
// are kept to, and new ones are added. Closing is safe after a failure.
bool netc_open_dataset(netc_dataset *dataset, netc_words words, netc_program_kind kind, json_t *classes,
                       netc_csv_hints hints, netc_problem *problem);
void netc_close_dataset(netc_dataset *dataset);

// Says which files and bytes were left out.
void netc_tell_omissions(const netc_dataset *dataset);

// The slot's source if it is open and has rows, or else NULL.
static inline const netc_source *netc_batched_source(const netc_dataset *dataset, int slot) {
  const netc_source *source = &dataset->sources[slot];
  return source->input && source->input->batched ? source : NULL;
}

// A number that tells most other data from this: a checksum of some rows of each input but images,
// whose pixels depend on the decoder's version.
bool netc_take_fingerprint(const netc_dataset *dataset, int64_t *fingerprint, netc_problem *problem);

// Of all batched inputs together.
size_t netc_bytes_of_row(const netc_dataset *dataset);

// The first source of images, or NULL.
const netc_source *netc_find_images(const netc_dataset *dataset);

// The same where those are the rows.
static inline const netc_source *netc_find_image_rows(const netc_dataset *dataset) {
  const netc_source *images = netc_find_images(dataset);
  return images && images->input->batched ? images : NULL;
}

#endif
