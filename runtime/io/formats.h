// Readers of files that hold one array: NumPy's .npy, IDX, and gzip around either.
#ifndef NETC_IO_FORMATS_H
#define NETC_IO_FORMATS_H

#include "array.h"
#include "file.h"

// Each of these points `array` into `content`. Messages leave the file's name to the caller.
bool netc_is_npy(netc_bytes content);
bool netc_parse_npy(netc_bytes content, netc_array *array, netc_problem *problem);
bool netc_is_idx(netc_bytes content);
bool netc_parse_idx(netc_bytes content, netc_array *array, netc_problem *problem);

// The caller frees `inflated->bytes`, after a failure too.
bool netc_is_gzip(netc_bytes content);
bool netc_gunzip(netc_bytes content, netc_bytes *inflated, netc_problem *problem);

// Points the array at what follows a header, which must be exactly its elements.
bool netc_attach_elements(netc_array *array, netc_bytes content, size_t header_bytes, netc_problem *problem);

// What follows a UTF-8 byte-order mark, if there is one.
netc_bytes netc_skip_byte_order_mark(netc_bytes content);

#endif
