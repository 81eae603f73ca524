// The inside of a model, for model.c, batch.c and state.c.
#ifndef NETC_CORE_MODEL_PARTS_H
#define NETC_CORE_MODEL_PARTS_H

#include <stdatomic.h>

#include "device.h"

// The regions run->weights and run->prepared, which go with the last model that uses them.
typedef struct {
  atomic_int users;
  void *memory;   // NULL where they lie in the caller's arena
  char *metadata; // of the file that the weights were last loaded from, or NULL
} netc_shared;

struct netc_model {
  netc_run run;
  netc_shared *shared;
  void *own_arena; // NULL where it is the caller's
  size_t allocated_bytes;
  int device;
  bool on_host, frozen;
  netc_program_kind prepared_for; // NETC_PROGRAM_COUNT for none
  int32_t rows;                   // what NETC_ROWS holds
  bool has_loss_scale;            // whether training has found one
  void (*leave)(struct netc_team *team);
  // By slot, the part of the caller's data that netc_run_rows has reached.
  const void **next_inputs;
  void **next_results;
  char message[NETC_MESSAGE_BYTES];
};

// Returns from the enclosing function where the call fails.
#define NETC_TRY(call)                                                                                       \
  do {                                                                                                       \
    const int status_ = (call);                                                                              \
    if (status_ != NETC_OK)                                                                                  \
      return status_;                                                                                        \
  } while (0)

int netc_read_word(netc_model *model, netc_control word, int32_t *value);
int netc_write_word(netc_model *model, netc_control word, int32_t value);

#endif
