// An array as a file holds it, and its conversion to the types of a net's interface.
#ifndef NETC_IO_ARRAY_H
#define NETC_IO_ARRAY_H

#include "../core/tensor.h"
#include "problem.h"

typedef enum { NETC_UNSIGNED, NETC_SIGNED, NETC_IEEE, NETC_BFLOAT, NETC_E4M3, NETC_E5M2 } netc_encoding;

typedef struct {
  netc_encoding encoding;
  int width; // in bytes: 1, 2, 4 or 8
  bool big_endian;
} netc_element;

typedef struct {
  netc_element element;
  int rank;
  int64_t shape[NETC_MAX_RANK];
  bool column_major;
  const unsigned char *bytes; // at any alignment
} netc_array;

// Long enough for any shape.
typedef struct {
  char text[24 * NETC_MAX_RANK];
} netc_shape_text;

netc_element netc_element_of(netc_type type);
bool netc_is_float(netc_element element);

static inline bool netc_is_real(netc_type type) {
  return type == NETC_TYPE_F32 || type == NETC_TYPE_F64;
}

// The product of the sizes, or -1 where one is negative or the product is more than any file holds.
int64_t netc_count(int rank, const int64_t *shape);
netc_shape_text netc_format_shape(int rank, const int64_t *shape);
netc_array netc_array_of(const netc_tensor *tensor, const void *elements);

// Whether a number keeps its meaning in this type. Floats may be rounded.
bool netc_check_number(double value, netc_type type, netc_problem *problem);
void netc_store_number(void *elements, netc_type type, int64_t index, double value);
double netc_load_number(const void *elements, netc_type type, int64_t index);

// Converts `count` elements, from element `first` in row-major order. Returns how many it has converted,
// which is fewer where the next one does not pass netc_check_number.
int64_t netc_convert(const netc_array *array, int64_t first, int64_t count, netc_type type, void *elements,
                     netc_problem *problem);

#endif
