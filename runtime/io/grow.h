// Arrays that grow as a file is read.
#ifndef NETC_IO_GROW_H
#define NETC_IO_GROW_H

#include <stdbool.h>
#include <stdlib.h>

// `capacity` is in bytes. When out of memory, it returns NULL and leaves `items` as they were.
static inline void *netc_grow(void *items, size_t *capacity, size_t needed) {
  if (items && needed <= *capacity)
    return items;
  size_t wanted = needed + needed / 2 + 64;
  void *grown = realloc(items, wanted);
  if (grown)
    *capacity = wanted;
  return grown;
}

#endif
