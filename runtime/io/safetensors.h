// The safetensors format: a JSON header that names arrays, and then their bytes.
#ifndef NETC_IO_SAFETENSORS_H
#define NETC_IO_SAFETENSORS_H

#include <jansson.h>

#include "array.h"
#include "file.h"

typedef struct {
  const char *path;
  netc_file file;
  netc_bytes data;  // what follows the header
  json_t *tensors;  // an object with a member for each
  json_t *metadata; // an object of strings, perhaps empty
} netc_safetensors;

// `path` must outlive the result. Closing is safe after a failure.
bool netc_open_safetensors(netc_safetensors *file, const char *path, netc_problem *problem);
bool netc_parse_safetensors(netc_safetensors *file, const char *path, netc_bytes content,
                            netc_problem *problem);
void netc_close_safetensors(netc_safetensors *file);

// Returns a new object that names the format's version, or NULL when out of memory.
json_t *netc_new_metadata(void);

// Refuses a file that a later version of netc has written in a way that this one does not know.
bool netc_check_format(const netc_safetensors *file, netc_problem *problem);

bool netc_has_array(const netc_safetensors *file, const char *name);
bool netc_find_array(const netc_safetensors *file, const char *name, netc_array *array,
                     netc_problem *problem);

// Converts the array of the weight's name, which must have its shape. With NULL `elements` it only checks.
bool netc_read_weight(const netc_safetensors *file, const netc_tensor *weight, void *elements,
                      netc_problem *problem);

// Starts a file of these tensors, and gives each one's offset for netc_write_draft. `metadata` may be NULL.
bool netc_write_header(netc_draft *draft, const netc_tensor *tensors, int count, json_t *metadata,
                       size_t *offsets, netc_problem *problem);

// Gives the elements of one tensor, to be used before the next call, or NULL on failure.
typedef const void *netc_supplier(void *context, int index, netc_problem *problem);

// Writes a whole file, or leaves `path` as it was.
bool netc_write_safetensors(const char *path, const netc_tensor *tensors, int count, json_t *metadata,
                            netc_supplier *supply, void *context, netc_problem *problem);

#endif
