// Gives arbitrary bytes to one of the readers, and reads all that it accepts. The fuzzer and the unit tests
// share this.
#ifndef TESTS_FUZZ_READERS_H
#define TESTS_FUZZ_READERS_H

#include <stdlib.h>

#include "io/csv.h"
#include "io/formats.h"
#include "io/image.h"
#include "io/safetensors.h"

static inline bool convert_all(const netc_array *array, netc_problem *problem) {
  const int64_t count = netc_count(array->rank, array->shape);
  double *elements = malloc((size_t)count * sizeof *elements + 1);
  const bool is_read = netc_convert(array, 0, count, NETC_TYPE_F64, elements, problem) == count;
  netc_convert(array, 0, count, NETC_TYPE_I32, elements, problem);
  free(elements);
  return is_read;
}

static inline bool read_npy_bytes(netc_bytes content, netc_problem *problem) {
  netc_array array;
  return netc_parse_npy(content, &array, problem) && convert_all(&array, problem);
}

static inline bool read_idx_bytes(netc_bytes content, netc_problem *problem) {
  netc_array array;
  netc_bytes inflated = {0};
  const bool is_packed = netc_is_gzip(content);
  const bool is_read = (!is_packed || netc_gunzip(content, &inflated, problem)) &&
                       netc_parse_idx(is_packed ? inflated : content, &array, problem) &&
                       convert_all(&array, problem);
  free((void *)inflated.bytes);
  return is_read;
}

static inline bool read_safetensors_bytes(netc_bytes content, netc_problem *problem) {
  netc_safetensors file;
  netc_array array;
  bool is_read = netc_parse_safetensors(&file, "fuzz", content, problem);
  for (void *at = json_object_iter(file.tensors); is_read && at; at = json_object_iter_next(file.tensors, at))
    is_read =
        netc_find_array(&file, json_object_iter_key(at), &array, problem) && convert_all(&array, problem);
  netc_close_safetensors(&file);
  return is_read;
}

// The length chooses among the ways to ask.
static inline bool read_csv_bytes(netc_bytes content, netc_problem *problem) {
  const netc_csv_request requests[] = {{.type = NETC_TYPE_F32},
                                       {.columns = "0-2", .type = NETC_TYPE_F32},
                                       {.columns = "kind", .type = NETC_TYPE_I32},
                                       {.columns = "1-,a", .type = NETC_TYPE_U8, .hints.decimal_comma = true},
                                       {.columns = "0", .type = NETC_TYPE_I32, .hints.no_header = true}};
  netc_array array;
  json_t *classes;
  const netc_csv_request *request = &requests[content.size % (sizeof requests / sizeof *requests)];
  const bool is_read =
      netc_parse_csv(content, request, &array, &classes, problem) && convert_all(&array, problem);
  free((void *)array.bytes);
  json_decref(classes);
  return is_read;
}

static inline bool read_image_bytes(netc_bytes content, netc_problem *problem) {
  unsigned char row[3 * 5 * 7];
  return netc_read_image(content, &(netc_frame){NETC_TYPE_U8, 3, 5, 7, false}, row, problem);
}

#endif
