// A model's weights in safetensors files.
#ifndef NETC_IO_WEIGHTS_H
#define NETC_IO_WEIGHTS_H

#include "../core/model.h"
#include "safetensors.h"

// The entry of a file's metadata that holds the class names of each input.
#define NETC_CLASSES_KEY "netc.classes"

// What netc_load and netc_save do, with more choices. `wanted` has a flag for each state, or is NULL for all
// the weights; `metadata` comes from netc_new_metadata.
bool netc_load_weights(netc_model *model, const netc_safetensors *file, const bool *wanted,
                       netc_problem *problem);
bool netc_save_weights(netc_model *model, const char *path, json_t *metadata, netc_problem *problem);

// Room for any one state, to be freed; NULL when out of memory.
void *netc_allocate_state_buffer(void);

#endif
